/*
 * The file belongs to whoever owns the repository, so under sudo it is not trusted with root. It is
 * read with the rights of the user who ran sudo, and may not say how to use root's. A reading
 * command to which it gives a path or a revision runs as that user; recording needs root, and so
 * borrows the user's rights for each file instead.
 */
#include "cli/settings.h"

#include "base/suggest.h"
#include "base/text.h"
#include "source/checkout.h"
#include "source/text.h"

#include <errno.h>
#include <ini.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SETTINGS_NAME "covtrace.cfg"

enum {
	LONGEST_LINE = 8192
};

struct setting {
	const struct command *command; /* NULL above the first section. */
	char *name;
	char *value; /* NULL if the name stands alone. */
	uint32_t line;
};

struct settings {
	char *path;
	char *folder; /* Absolute. */
	struct invoker invoker, owner;
	struct setting *list;
	const char **applied; /* The options' names. */
	char **values;	      /* What the arguments borrow. */
};

struct parser {
	struct settings *settings;
	struct source_text *text;
	uint32_t line;
	struct error *error;
};

static bool is_among(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; name && i < count; i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

#define IS_ONE_OF(name, ...)                                                                       \
	is_among(name, (const char *[]){ __VA_ARGS__ }, COUNT_OF(((const char *[]){ __VA_ARGS__ })))

static char *find_file(void)
{
	AUTO(free) char *folder = getcwd(NULL, 0);
	AUTO(free) char *top = folder ? repository_top(folder) : NULL;
	if (path_exists(SETTINGS_NAME))
		return xstrdup(SETTINGS_NAME);
	while (top && strcmp(folder, top) != 0 && path_go_up(folder)) {
		AUTO(free) char *path = path_absolute(SETTINGS_NAME, folder);
		if (path_exists(path))
			return TAKE(path);
	}
	return NULL;
}

static struct error *find_section(const char *name, const struct command **out)
{
	struct suggestion suggestion = { .typed = name };
	for (const struct command *const *command = commands; *command; command++) {
		*out = *command;
		if (strcasecmp(name, command_name(*command)) == 0)
			return NULL;
		suggestion_offer(&suggestion, command_name(*command));
	}
	AUTO(free)
	char *remedy = suggestion_text(&suggestion, "", "sections are named after commands");
	return error_new("there is no section [%s]; %s", name, remedy);
}

static struct error *check_name(const struct setting *setting)
{
	struct suggestion suggestion = { .typed = setting->name, .takes_any = true };
	if (IS_ONE_OF(setting->name, "config", "no-config", "help"))
		return error_new("%s belongs on the command line", setting->name);
	for (const struct command *const *command = commands; *command; command++) {
		if (setting->command && setting->command != *command)
			continue;
		AUTO(arrfree) struct command_option *options = command_options(*command);
		FOR_EACH(option, options) {
			if (strcasecmp(setting->name, option->name) == 0)
				return NULL;
			suggestion_offer(&suggestion, option->name);
		}
	}
	return error_new("%s has no option '%s'; the nearest is '%s'",
			 setting->command ? command_name(setting->command) : "covtrace",
			 setting->name, suggestion.best ?: "none");
}

/* As a shell would take them away. */
static struct error *remove_quotes(char *value)
{
	if (!value || (*value != '"' && *value != '\''))
		return NULL;
	size_t length = strlen(value);
	if (length < 2 || value[length - 1] != *value)
		return error_new("%s lacks its closing quote; a space and then # or ; starts a "
				 "comment",
				 value);
	memmove(value, value + 1, length - 2);
	value[length - 2] = '\0';
	return NULL;
}

static struct error *check_setting(const char *section, struct setting *setting)
{
	if (*section)
		TRY(find_section(section, &setting->command));
	TRY(check_name(setting));
	return remove_quotes(setting->value);
}

static int add_setting(void *state, const char *section, const char *name, const char *value)
{
	struct parser *parser = state;
	struct setting setting = { NULL, xstrdup(name), value ? xstrdup(value) : NULL,
				   parser->line };
	parser->error = check_setting(section, &setting);
	arrput(parser->settings->list, setting);
	return !parser->error;
}

/* Text that is pasted from a web page has no-break spaces, which look like any other. */
static char *with_plain_spaces(char *line)
{
	for (char *at = line; (at = strstr(at, "\u00a0"));) {
		*at++ = ' ';
		memmove(at, at + 1, strlen(at));
	}
	return line;
}

static char *next_line(char *buffer, int size, void *state)
{
	struct parser *parser = state;
	const char *line = parser->error ? NULL : source_line(parser->text, ++parser->line);
	if (line && snprintf(buffer, size, "%s", line) >= size)
		parser->error = error_new("it is beyond the limit of %d bytes", size - 1);
	return line && !parser->error ? with_plain_spaces(buffer) : NULL;
}

static struct error *parse(struct settings *settings, struct source_text *text)
{
	if (text->bytes && memchr(text->bytes, 0, arrlenu(text->bytes)))
		return error_new("%s has zero bytes, as UTF-16 does; save it as UTF-8",
				 settings->path);
	ini_allow_multiline = false;
	ini_allow_no_value = ini_stop_on_first_error = true;
	ini_inline_comment_prefixes = "#;";
	ini_max_line = LONGEST_LINE + 1;
	struct parser parser = { .settings = settings, .text = text };
	if (ini_parse_stream(next_line, &parser, add_setting, &parser) && !parser.error)
		parser.error = error_new("this is neither `name = value` nor `[section]`");
	return parser.error ? error_wrap(parser.error, "%s:%u", settings->path, parser.line) : NULL;
}

static struct error *read_file(struct settings *settings)
{
	TRY(invoker_find(&settings->invoker));
	AUTO(rights_restore) struct rights *own = NULL;
	TRY(rights_borrow(settings->invoker, &own));
	AUTO(source_close) struct source_text *text = NULL;
	TRY(source_open(settings->path, &text));
	struct stat status;
	if (settings->invoker.user && lstat(settings->path, &status) == 0)
		settings->owner = (struct invoker){ status.st_uid, status.st_gid };
	AUTO(free) char *current = getcwd(NULL, 0);
	settings->folder = path_absolute(settings->path, current ?: "/");
	path_go_up(settings->folder);
	return parse(settings, text);
}

static struct error *store_flag(const struct command_option *option, const char *value,
				struct arguments *arguments)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (strcasecmp(value ?: "yes", words[i]) == 0) {
			*(bool *)((char *)arguments + option->offset) = i % 2;
			return NULL;
		}
	}
	return error_new("%s needs yes or no, not '%s'", option->name, value);
}

static bool takes_path(const struct command_option *option)
{
	return option->type == OPTION_MAP ||
	       IS_ONE_OF(option->value, "FILE", "OUT", "TO", "DIR", "PATH");
}

/* What the command line would say for the same. The caller frees the array and its strings. */
static char **spell_out(const struct settings *settings, const struct command_option *option,
			const char *value)
{
	char **words = NULL;
	const char *equals = strchr(value, '=');
	bool is_glob = IS_ONE_OF(option->name, "include", "exclude", "object");
	if (option->type == OPTION_MAP && equals) {
		AUTO(free) char *folder = path_absolute(equals + 1, settings->folder);
		arrput(words, xasprintf("%.*s=%s", (int)(equals - value), value, folder));
	} else if (takes_path(option) && option->type != OPTION_MAP && strcmp(value, "-") != 0) {
		arrput(words, path_absolute(value, settings->folder));
	} else if (is_glob && *value != '*') {
		AUTO(free) char *folder = text_as_glob(settings->folder);
		arrput(words, path_absolute(value, folder));
		if (!strchr(value, '/') && *value != '.')
			arrput(words, xstrdup(value));
	} else {
		arrput(words, xstrdup(value));
	}
	return words;
}

static struct error *store(struct settings *settings, const struct command_option *option,
			   const char *value, struct arguments *arguments)
{
	arrput(settings->applied, option->name);
	if (option->type == OPTION_FLAG)
		TRY(store_flag(option, value, arguments));
	else if (!value || !*value)
		return error_new("%s needs a value, as in `%s = %s`", option->name, option->name,
				 option->value);
	if (settings->invoker.user && IS_ONE_OF(option->name, "keep-root", "pid"))
		return error_new("under sudo, %s is taken only from the command line",
				 option->name);
	if (option->type == OPTION_FLAG)
		return NULL;
	size_t first = arrlenu(settings->values);
	AUTO(arrfree) char **words = spell_out(settings, option, value);
	FOR_EACH(word, words)
		arrput(settings->values, *word);
	for (size_t i = first; i < arrlenu(settings->values); i++)
		TRY(option_store(option, settings->values[i], arguments));
	return NULL;
}

/* What a project leaves out stays out when the command line leaves out more. */
static bool adds_to_command_line(const struct command_option *option)
{
	return option->type == OPTION_MAP ||
	       (option->type != OPTION_FLAG && text_starts_with(option->name, "exclude"));
}

static struct error *apply_to_option(struct settings *settings, const struct command *command,
				     const struct command_option *option,
				     struct arguments *arguments)
{
	FOR_EACH(setting, settings->list) {
		if ((setting->command && setting->command != command) ||
		    strcasecmp(setting->name, option->name) != 0)
			continue;
		struct error *error = store(settings, option, setting->value, arguments);
		if (error)
			return error_wrap(error, "%s:%u", settings->path, setting->line);
	}
	return NULL;
}

static struct error *give_up_root(const struct settings *settings)
{
	errno = invoker_become(settings->owner.user ? settings->owner : settings->invoker);
	return errno ? error_from_errno("cannot give up root, which %s may not use", settings->path)
		     : NULL;
}

struct error *settings_apply(const struct command *command, const char **given,
			     struct arguments *arguments, struct settings **out)
{
	if (arguments->config && arguments->no_config)
		return error_new("--no-config contradicts --config; choose one");
	char *path = arguments->no_config ? NULL
		     : arguments->config  ? xstrdup(arguments->config)
					  : find_file();
	if (!path)
		return NULL;
	struct settings *settings = *out = xcalloc(1, sizeof(*settings));
	settings->path = path;
	TRY(read_file(settings));
	bool names_files = false;
	AUTO(arrfree) struct command_option *options = command_options(command);
	FOR_EACH(option, options) {
		if (!is_among(option->name, given, arrlenu(given)) || adds_to_command_line(option))
			TRY(apply_to_option(settings, command, option, arguments));
		names_files |= settings_gave(settings, option->name) &&
			       (takes_path(option) || IS_ONE_OF(option->value, "REV"));
	}
	bool must_give_up = names_files && settings->invoker.user && command != &record_command;
	return must_give_up ? give_up_root(settings) : NULL;
}

void settings_free(struct settings *settings)
{
	if (!settings)
		return;
	FOR_EACH(setting, settings->list) {
		free(setting->name);
		free(setting->value);
	}
	arrfree(settings->list);
	arrfree(settings->applied);
	strings_free(settings->values);
	free(settings->folder);
	free(settings->path);
	free(settings);
}

bool settings_gave(const struct settings *settings, const char *option)
{
	return settings && is_among(option, settings->applied, arrlenu(settings->applied));
}

struct invoker settings_owner(const struct settings *settings)
{
	return settings ? settings->owner : (struct invoker){ 0 };
}
