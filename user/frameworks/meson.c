/* Meson lists its tests' commands in the build folder, as JSON. */
#include "frameworks/commands.h"

#include <yajl/yajl_tree.h>

static yajl_val member(yajl_val object, const char *name, yajl_type type)
{
	return yajl_tree_get(object, (const char *[]){ name, NULL }, type);
}

static struct test_command read_command(yajl_val test, yajl_val name, yajl_val words)
{
	yajl_val folder = member(test, "workdir", yajl_t_string);
	yajl_val variables = member(test, "env", yajl_t_object);
	struct test_command command = { .name = xstrdup(name->u.string),
					.folder = folder ? xstrdup(folder->u.string) : NULL };
	for (size_t i = 0; i < words->u.array.len; i++)
		arrput(command.words, xstrdup(YAJL_GET_STRING(words->u.array.values[i]) ?: ""));
	for (size_t i = 0; variables && i < variables->u.object.len; i++)
		arrput(command.variables,
		       xasprintf("%s=%s", variables->u.object.keys[i],
				 YAJL_GET_STRING(variables->u.object.values[i]) ?: ""));
	return command;
}

static struct test_command *list_commands(const char *folder)
{
	AUTO(free) char *path = xasprintf("%s/meson-info/intro-tests.json", folder);
	AUTO(arrfree) char *text = commands_load_file(path);
	yajl_val tests = text ? yajl_tree_parse(text, NULL, 0) : NULL;
	struct test_command *commands = NULL;
	for (size_t i = 0; YAJL_IS_ARRAY(tests) && i < tests->u.array.len; i++) {
		yajl_val test = tests->u.array.values[i];
		yajl_val name = member(test, "name", yajl_t_string);
		yajl_val words = member(test, "cmd", yajl_t_array);
		if (name && words)
			arrput(commands, read_command(test, name, words));
	}
	yajl_tree_free(tests);
	return commands;
}

/* With no name, it runs every test. */
static const struct filter_syntax filter = {
	.usage = "xargs -d '\\n' meson test",
	.only = { "", .between = "\n" },
	.everything = "--no-suite=" NO_TEST_NAME,
	.nothing = NO_TEST_NAME,
};

const struct framework meson_framework = {
	.name = "meson",
	.program = "meson",
	.log = "/meson-logs/",
	.list_commands = list_commands,
	.filter = &filter,
};
