#include "frameworks/cmake_script.h"

#include "base/array.h"

#include <ctype.h>
#include <string.h>

static void skip_space(const char **text)
{
	while (isspace((unsigned char)**text) || **text == '#')
		*text += **text == '#' ? strcspn(*text, "\n") : 1;
}

/* As in [==[text]==]. NULL if that is not what comes next. */
static char *read_bracketed(const char **text)
{
	int level = **text == '[' ? (int)strspn(*text + 1, "=") : 0;
	if (**text != '[' || (*text)[level + 1] != '[')
		return NULL;
	AUTO(free) char *closing = xasprintf("]%.*s]", level, *text + 1);
	const char *start = *text + level + 2, *end = strstr(start, closing);
	*text = end ? end + level + 2 : strchr(start, 0);
	return xasprintf("%.*s", (int)((end ?: *text) - start), start);
}

static char unescaped(char letter)
{
	return (char)(letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'r' ? '\r' : letter);
}

static char *read_until(const char **text, const char *ends)
{
	AUTO(arrfree) char *word = NULL;
	for (; !strchr(ends, **text); ++*text)
		arrput(word, **text == '\\' && (*text)[1] ? unescaped(*++*text) : **text);
	arrput(word, 0);
	return xstrdup(word);
}

static char *read_word(const char **text)
{
	if (**text != '"')
		return read_bracketed(text) ?: read_until(text, " \t\r\n\f\v()");
	++*text;
	char *word = read_until(text, "\"");
	*text += **text == '"';
	return word;
}

char **cmake_next_command(const char **text)
{
	char **words = NULL;
	int depth = 0;
	for (skip_space(text); **text; skip_space(text)) {
		if (**text != '(' && **text != ')') {
			arrput(words, read_word(text));
			continue;
		}
		depth += *(*text)++ == '(' ? 1 : -1;
		if (depth <= 0 && words)
			break;
	}
	return words;
}
