#include "source/syntax/reader.h"

#include "base/text.h"
#include "source/paths.h"
#include "source/syntax/parser.h"
#include "source/text.h"
#include "source/tokens/preprocessor.h"

#include <string.h>
#include <unistd.h>

enum {
	LARGEST_PARSED = 32 << 20,
	DEEPEST_INCLUDE = 64,
	MOST_KEPT_TOKENS = 4 << 20,
	FOLDERS_ABOVE = 3, /* How far above a source a folder of headers is looked for. */
};

/* What gcc and clang both define for this platform, as far as sources commonly ask. A
 * config.h that is there is meant to be read. */
static const char predefined[] =
	"#define __GNUC__ 12\n#define __GNUC_MINOR__ 2\n"
	"#define __GNUC_PATCHLEVEL__ 0\n#define __STDC__ 1\n"
	"#define __STDC_VERSION__ 201710L\n#define __linux__ 1\n"
	"#define __linux 1\n#define __unix__ 1\n#define __ELF__ 1\n"
	"#define __x86_64__ 1\n#define __LP64__ 1\n#define __SSE2__ 1\n"
	"#define __x86_64 1\n#define __amd64__ 1\n#define _LP64 1\n"
	"#define __GLIBC__ 2\n#define __unix 1\n#define __STDC_HOSTED__ 1\n"
	"#define __CHAR_BIT__ 8\n#define __SIZEOF_INT__ 4\n"
	"#define __SIZEOF_LONG__ 8\n#define __SIZEOF_POINTER__ 8\n"
	"#define __SIZEOF_SIZE_T__ 8\n#define __SIZEOF_INT128__ 16\n"
	"#define __ORDER_LITTLE_ENDIAN__ 1234\n"
	"#define __ORDER_BIG_ENDIAN__ 4321\n#define __BYTE_ORDER__ 1234\n"
	"#define __EXCEPTIONS 1\n#define __cpp_exceptions 199711L\n"
	"#define __cpp_if_constexpr 201606L\n"
	"#define __extension__\n#define HAVE_CONFIG_H 1\n";
static const char cplusplus_version[] = "201703L";

struct source {
	char *path;
	uint32_t **builds;
	bool is_begun;
	char *problem; /* Or NULL. */
	struct syntax syntax;
};

struct source_entry {
	char *key;
	struct source *value;
};

struct folder_entry {
	char *key;
	bool value;
};

struct tokens_entry {
	char *key;
	struct token *value;
};

struct syntax_reader {
	struct words words;
	const struct source_overlay *overlay;
	struct source_entry *sources; /* By path, which each owns. */
	struct source **loose;	      /* Those that are in no file. */
	struct folder_entry *folders;
	struct source_entry *headers;  /* By the name in an #include; NULL if none was found. */
	struct tokens_entry *prepared; /* By path. */
	struct source *current;
	unsigned depth;
	bool is_cplusplus;
	bool has_read_units;
};

static bool has_extension(const char *path, const char *extensions)
{
	const char *dot = strrchr(basename(path), '.');
	AUTO(free) char *spaced = xasprintf(" %s ", dot ? dot + 1 : "");
	return strcasestr(extensions, spaced);
}

static bool is_unit(const char *path)
{
	return has_extension(path, " c cc cp cpp cxx c++ cppm ixx ");
}

/* With a capital, it is C++. */
static bool is_c_unit(const char *path)
{
	return !text_compare(strrchr(path, '.'), ".c");
}

bool syntax_knows_language(const char *path)
{
	return is_unit(path) ||
	       has_extension(path, " h hh hp hpp hxx h++ inc inl ipp tcc tpp txx def ");
}

static struct source *source_at(struct syntax_reader *reader, const char *path)
{
	struct source *source = shget(reader->sources, path);
	if (!source) {
		source = xcalloc(1, sizeof(*source));
		source->path = xstrdup(path);
		shput(reader->sources, source->path, source);
	}
	return source;
}

static void add_folder(struct syntax_reader *reader, const char *folder)
{
	if (shgeti(reader->folders, folder) < 0 && access(folder, X_OK) == 0)
		shput(reader->folders, folder, true);
}

bool syntax_is_system_header(const char *path)
{
	/* A toolchain of its own has these folders below its root. */
	static const char *const folders[] = { "/usr/include/", "/include/c++/", "/lib/gcc/",
					       "/lib/clang/" };
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (strstr(path, folders[i]))
			return true;
	return text_starts_with(path, "/usr/lib/");
}

/* The system's headers are many, and what they define does not change a function's shape. */
static void add_folders_near(struct syntax_reader *reader, const char *path)
{
	if (syntax_is_system_header(path))
		return;
	AUTO(free) char *folder = xstrdup(path);
	char *slash;
	for (int up = 0; up <= FOLDERS_ABOVE && (slash = strrchr(folder, '/')) > folder; up++) {
		*slash = '\0';
		if (strcmp(folder, "/usr") == 0 || shgeti(reader->folders, folder) >= 0)
			return;
		AUTO(free) char *headers = xasprintf("%s/include", folder);
		add_folder(reader, folder);
		add_folder(reader, headers);
	}
}

void syntax_reader_expect(struct syntax_reader *reader, const char *path, uint32_t *code_lines)
{
	struct source *source = source_at(reader, path);
	if (code_lines)
		arrput(source->builds, code_lines);
	add_folders_near(reader, path);
}

void syntax_reader_overlay(struct syntax_reader *reader, const struct source_overlay *overlay)
{
	reader->overlay = overlay;
}

static struct source *header_in(struct syntax_reader *reader, const char *folder, const char *name)
{
	AUTO(free) char *path = path_absolute(name, folder);
	return access(path, R_OK) == 0 ? source_at(reader, path) : NULL;
}

static struct source *find_header(struct syntax_reader *reader, const char *name)
{
	if ((name[0] != '"' && name[0] != '<') || !name[1])
		return NULL;
	const char *path = reader->current->path;
	AUTO(free) char *folder = xasprintf("%.*s", (int)(basename(path) - path), path);
	struct source *header = name[0] == '"' ? header_in(reader, folder, name + 1) : NULL;
	if (header || shgeti(reader->headers, name) >= 0)
		return header ?: shget(reader->headers, name);
	for (size_t i = 0; !header && i < shlenu(reader->folders); i++)
		header = header_in(reader, reader->folders[i].key, name + 1);
	shput(reader->headers, name, header);
	return header;
}

static void read_file(struct syntax_reader *reader, struct source *source);

static struct error *load_tokens(struct syntax_reader *reader, const char *path,
				 struct token **out);

static void include(void *state, const char *name)
{
	struct syntax_reader *reader = state;
	struct source *header = find_header(reader, name);
	if (header && reader->depth < DEEPEST_INCLUDE)
		read_file(reader, header);
}

static bool insert(void *state, const char *name, struct insertion *out)
{
	struct syntax_reader *reader = state;
	const struct source *header = find_header(reader, name);
	struct syntax *syntax = &reader->current->syntax;
	if (!header || header == reader->current)
		return false;
	size_t index = 0;
	while (index < arrlenu(syntax->inserts) && syntax->inserts[index] != header->path)
		index++;
	if (index == MOST_INSERTS)
		return false;
	if (index == arrlenu(syntax->inserts))
		arrput(syntax->inserts, header->path);
	*out = (struct insertion){ NULL, header->builds, index + 1 };
	error_free(load_tokens(reader, header->path, &out->tokens));
	return out->tokens;
}

static void set_language(struct syntax_reader *reader, bool is_cplusplus)
{
	struct token version = { .word = words_intern(&reader->words, cplusplus_version,
						      strlen(cplusplus_version)) };
	struct word *word = &reader->words.all[WORD_CPLUSPLUS];
	macro_free(word->macro);
	word->macro = is_cplusplus ? macro_new(&version, 1) : NULL;
	reader->is_cplusplus = is_cplusplus;
}

/* A header is in the language of what includes it. Without that, its words must tell. */
static bool is_cplusplus(const char *path, const struct token *tokens)
{
	if (is_c_unit(path))
		return false;
	FOR_EACH(token, tokens)
		if (token->word == WORD_SCOPE || token->word == WORD_TEMPLATE ||
		    token->word == WORD_NAMESPACE || token->word == WORD_CLASS)
			return true;
	return !has_extension(path, " h inc def ");
}

static struct error *read_tokens(struct syntax_reader *reader, const char *text, size_t size,
				 struct token **out)
{
	if (size > LARGEST_PARSED)
		return error_new("it is beyond the limit of 32 MiB");
	*out = tokens_read(&reader->words, text, size);
	return NULL;
}

/* It takes over the tokens. */
static struct error *parse_tokens(struct syntax_reader *reader, struct source *source,
				  struct token *tokens)
{
	AUTO(arrfree) struct token *written = tokens;
	if (!reader->depth)
		set_language(reader, is_cplusplus(source->path, written));
	struct source *includer = reader->current;
	struct preprocessor preprocessor = { &reader->words, source->builds, include,
					     insert,	     reader,	     NULL };
	AUTO(arrfree) struct token *compiled = NULL;
	reader->current = source;
	reader->depth++;
	struct error *error = preprocess(&preprocessor, written, &compiled);
	reader->depth--;
	reader->current = includer;
	/* A unit's own macros end with it. */
	(!includer && is_unit(source->path) ? preprocessor_undo : preprocessor_keep)(&preprocessor);
	TRY(error);
	arrfree(written);
	source->syntax.is_cplusplus = reader->is_cplusplus;
	return parse(&reader->words, compiled, &source->syntax);
}

static void note_problem(struct source *source, struct error *error)
{
	source->problem = error ? TAKE(error->message) : NULL;
	error_free(error);
}

static struct error *load_tokens(struct syntax_reader *reader, const char *path, struct token **out)
{
	struct tokens_entry *prepared = shgetp_null(reader->prepared, path);
	if (prepared && prepared->value && !reader->overlay) {
		*out = TAKE(prepared->value);
		return NULL;
	}
	AUTO(source_close) struct source_text *text = NULL;
	TRY(source_open_from(reader->overlay, path, &text));
	return read_tokens(reader, (const char *)text->bytes ?: "", arrlenu(text->bytes), out);
}

void syntax_reader_prepare(struct syntax_reader *reader, const char *path)
{
	struct token *tokens = NULL;
	error_free(load_tokens(reader, path, &tokens));
	shput(reader->prepared, path, tokens);
}

static void read_file(struct syntax_reader *reader, struct source *source)
{
	if (source->is_begun)
		return;
	source->is_begun = true;
	struct token *tokens = NULL;
	note_problem(source, load_tokens(reader, source->path, &tokens)
				     ?: parse_tokens(reader, source, tokens));
}

/* The tokens are kept for reading the files in earnest, which limits how many are looked at. */
static void infer_options(struct syntax_reader *reader)
{
	for (size_t i = 0, kept = 0; i < shlenu(reader->sources) && kept < MOST_KEPT_TOKENS; i++) {
		const struct source *source = reader->sources[i].value;
		if (!source->builds || syntax_is_system_header(source->path))
			continue;
		if (shgeti(reader->prepared, source->path) < 0)
			syntax_reader_prepare(reader, source->path);
		const struct token *tokens = shget(reader->prepared, source->path);
		if (tokens)
			preprocessor_infer_options(&reader->words, source->builds, tokens);
		kept += arrlenu(tokens);
	}
}

/*
 * A header may need the macros of those that are included before it. One that both languages
 * include is read as C++, since it may have parts for that alone.
 */
static void read_units(struct syntax_reader *reader)
{
	if (reader->has_read_units)
		return;
	reader->has_read_units = true;
	infer_options(reader);
	size_t expected = shlenu(reader->sources);
	for (int is_c = false; is_c <= true; is_c++)
		for (size_t i = 0; i < expected; i++)
			if (is_unit(reader->sources[i].key) &&
			    is_c_unit(reader->sources[i].key) == is_c)
				read_file(reader, reader->sources[i].value);
}

static struct error *outcome_of(const struct source *source, const struct syntax **out)
{
	*out = &source->syntax;
	return source->problem ? error_new("%s", source->problem) : NULL;
}

struct error *syntax_read(struct syntax_reader *reader, const char *path, const struct syntax **out)
{
	read_units(reader);
	struct source *source = source_at(reader, path);
	read_file(reader, source);
	return outcome_of(source, out);
}

struct error *syntax_read_text(struct syntax_reader *reader, const char *path, const char *text,
			       size_t size, const struct syntax **out)
{
	struct source *source = xcalloc(1, sizeof(*source));
	source->path = xstrdup(path);
	arrput(reader->loose, source);
	struct token *tokens = NULL;
	note_problem(source, read_tokens(reader, text, size, &tokens)
				     ?: parse_tokens(reader, source, tokens));
	return outcome_of(source, out);
}

struct syntax_reader *syntax_reader_new(void)
{
	struct syntax_reader *reader = xcalloc(1, sizeof(*reader));
	words_init(&reader->words);
	sh_new_strdup(reader->folders);
	sh_new_strdup(reader->headers);
	sh_new_strdup(reader->prepared);
	const struct syntax *nothing;
	error_free(syntax_read_text(reader, "", predefined, strlen(predefined), &nothing));
	return reader;
}

static void source_free(struct source *source)
{
	FOR_EACH(lines, source->builds)
		arrfree(*lines);
	arrfree(source->builds);
	syntax_release(&source->syntax);
	free(source->problem);
	free(source->path);
	free(source);
}

void syntax_reader_free(struct syntax_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < shlenu(reader->sources); i++)
		source_free(reader->sources[i].value);
	FOR_EACH(source, reader->loose)
		source_free(*source);
	FOR_EACH(word, reader->words.all)
		macro_free(word->macro);
	words_release(&reader->words);
	shfree(reader->sources);
	arrfree(reader->loose);
	shfree(reader->folders);
	shfree(reader->headers);
	for (size_t i = 0; i < shlenu(reader->prepared); i++)
		arrfree(reader->prepared[i].value);
	shfree(reader->prepared);
	free(reader);
}
