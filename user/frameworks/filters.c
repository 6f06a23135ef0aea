#include "frameworks/filters.h"

#include <string.h>

static void write_character(const struct filter_syntax *syntax, char character, FILE *out)
{
	if (syntax->unspeakable && strchr(syntax->unspeakable, character))
		fputs(syntax->any_character, out);
	else if (syntax->escaped && strchr(syntax->escaped, character))
		fprintf(out, "\\%c", character);
	else
		fputc(character, out);
}

static void write_pattern(const struct filter_syntax *syntax, const char *text, bool is_glob,
			  FILE *out)
{
	for (; *text; text++) {
		if (is_glob && *text == '*')
			fputs(syntax->wildcard ?: "", out);
		else
			write_character(syntax, is_glob && *text == '\\' ? *++text : *text, out);
	}
}

/* The caller frees the result, which is NULL if it is too long. */
static char *write_list(const struct filter_syntax *syntax, const struct filter_list *list,
			const char **names, const char **globs)
{
	AUTO(free) char *text = NULL;
	size_t size = 0, count = arrlenu(names);
	FILE *out = xopen_memstream(&text, &size);
	fputs(list->start, out);
	for (size_t i = 0; i < count + arrlenu(globs); i++) {
		fprintf(out, "%s%s", i ? list->between : "", list->before_each ?: "");
		write_pattern(syntax, i < count ? names[i] : globs[i - count], i >= count, out);
	}
	fputs(list->end ?: "", out);
	fclose(out);
	return syntax->longest && size > syntax->longest ? NULL : TAKE(text);
}

/* A pattern with a wildcard in it might leave out a chosen test too. */
static char *write_all_but(const struct filter_syntax *syntax, const char **others)
{
	AUTO(arrfree) const char **plain = NULL;
	FOR_EACH(name, others)
		if (!syntax->unspeakable || !strpbrk(*name, syntax->unspeakable))
			arrput(plain, *name);
	return syntax->all_but.start && plain ? write_list(syntax, &syntax->all_but, plain, NULL)
					      : NULL;
}

char *filter_for(const struct filter_syntax *syntax, const struct test_choice *choice,
		 bool *is_too_long)
{
	*is_too_long = false;
	if (!choice->chosen && !choice->new_globs)
		return xstrdup(syntax->nothing);
	if (choice->is_open && !choice->others)
		return xstrdup(syntax->everything);
	char *filter = choice->is_open ? write_all_but(syntax, choice->others) : NULL;
	filter = filter ?: write_list(syntax, &syntax->only, choice->chosen, choice->new_globs);
	filter = filter ?: write_all_but(syntax, choice->others);
	*is_too_long = !filter && choice->others;
	return filter ?: xstrdup(syntax->everything);
}
