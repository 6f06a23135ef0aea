#include "source/checkout.h"

#include "source/paths.h"

static bool folder_holds(const char *folder, const char *name)
{
	AUTO(free) char *path = xasprintf("%s/%s", folder, name);
	return path_exists(path);
}

char *repository_top(const char *folder)
{
	AUTO(free) char *top = xstrdup(folder);
	while (!folder_holds(top, ".git") && !folder_holds(top, ".hg") && !folder_holds(top, ".jj"))
		if (!path_go_up(top))
			return NULL;
	return TAKE(top);
}
