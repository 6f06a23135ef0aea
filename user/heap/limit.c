#include "heap/limit.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
	ADDRESS_SPACE_GIB = 1 << 17
};

static bool always_overcommits(void)
{
	char mode = 0;
	AUTO(close) int fd = open("/proc/sys/vm/overcommit_memory", O_RDONLY | O_CLOEXEC);
	return read(fd, &mode, 1) == 1 && mode == '1';
}

uint32_t heap_limit_gib(void)
{
	struct sysinfo machine;
	if (always_overcommits() || sysinfo(&machine))
		return ADDRESS_SPACE_GIB;
	uint64_t bytes = (machine.totalram + machine.totalswap) * machine.mem_unit;
	return MIN((bytes >> 30) + 1, ADDRESS_SPACE_GIB);
}
