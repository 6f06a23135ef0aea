#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	FIRST_READ_SIZE = 4096
};

struct error *file_load(const char *path, const char *magic, uint8_t **bytes)
{
	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_from_errno("%s", path);
	AUTO(arrfree) uint8_t *data = NULL;
	size_t size = 0, magic_size = strlen(magic);
	do {
		size_t wanted =
			size && size < (size_t)status.st_size ? (size_t)status.st_size : size;
		arrsetcap(data,
			  wanted + (size && size == (size_t)status.st_size ? 2 : FIRST_READ_SIZE));
		ssize_t got = read(fd, data + size, arrcap(data) - size - 1);
		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return error_from_errno("%s", path);
		size += got > 0 ? got : 0;
	} while (size < magic_size || memcmp(data, magic, magic_size) == 0);
	arrsetlen(data, size);
	data[size] = 0;
	*bytes = TAKE(data);
	return NULL;
}

bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}
