/* Calls plugin.c if it is linked in. Then opens, calls and closes each library that is named. */
#include "common.h"

#include <dlfcn.h>

void plugin_run(void (*callback)(void)) __attribute__((weak));

LEAF(callback)

KEEP void use(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	CHECK(library);
	((__typeof__(&plugin_run))dlsym(library, "plugin_run"))(callback);
	CHECK(dlclose(library) == 0);
}

int main(int argc, char **argv)
{
	if (plugin_run)
		REPEAT(3)
		{
			plugin_run(callback);
		}
	for (int i = 1; i < argc; i++)
		use(argv[i]);
	return 0;
}
