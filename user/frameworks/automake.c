/* Automake's harness starts each test through a driver, which it tells the name. */
#include "frameworks/framework.h"

#include <string.h>

static char *name_command(char *const *words)
{
	for (size_t i = 1; i + 2 < arrlenu(words); i++)
		if (!strcmp(words[i], "--test-name") && !strcmp(words[i + 2], "--log-file"))
			return xstrdup(words[i + 1]);
	return NULL;
}

const struct framework automake_framework = {
	.name = "automake",
	.name_command = name_command,
};
