#include "report/model/names.h"

#include "base/demangle.h"
#include "base/text.h"

struct name_entry {
	const char *key; /* Compared as a pointer. */
	char *value;
};

struct names {
	struct name_entry *functions;
	char **files;
	char *place;
};

struct names *names_new(const struct profile *profile, const struct source_options *options)
{
	struct names *names = xcalloc(1, sizeof(*names));
	AUTO(source_paths_free) struct source_location *paths = source_paths_new(profile, options);
	FOR_EACH(source, paths)
		arrput(names->files, text_printable(source->name));
	return names;
}

void names_free(struct names *names)
{
	if (!names)
		return;
	for (size_t i = 0; i < hmlenu(names->functions); i++)
		free(names->functions[i].value);
	FOR_EACH(file, names->files)
		free(*file);
	hmfree(names->functions);
	arrfree(names->files);
	free(names->place);
	free(names);
}

const char *names_function(struct names *names, const char *symbol)
{
	char *name = hmget(names->functions, symbol);
	if (!name) {
		AUTO(free) char *demangled = demangle_briefly(symbol && *symbol ? symbol : "?");
		name = text_printable(demangled);
		hmput(names->functions, symbol, name);
	}
	return name;
}

const char *names_file(const struct names *names, uint32_t file)
{
	return file == NO_INDEX ? "" : names->files[file];
}

const char *names_place(struct names *names, uint32_t file, uint32_t line)
{
	if (file == NO_INDEX || !line)
		return "";
	free(names->place);
	names->place = xasprintf("%s:%u", names->files[file], line);
	return names->place;
}
