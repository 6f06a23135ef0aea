/* A shared library with a constructor, a destructor and a callback. */
#include "common.h"

KEEP __attribute__((constructor)) static void plugin_start(void)
{
	sink++;
}

KEEP __attribute__((destructor)) static void plugin_stop(void)
{
	sink--;
}

KEEP void plugin_run(void (*callback)(void))
{
	callback();
	sink++; /* @plugin */
}
