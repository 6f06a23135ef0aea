/* Copies code to other pages, and puts those in its place, as is done to get huge pages. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int move_text(char *start, char *end, int to_file)
{
	size_t size = end - start;
	int file = to_file ? memfd_create("text", 0) : -1;
	if (to_file && ftruncate(file, (off_t)size))
		return -1;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | (to_file ? 0 : MAP_ANONYMOUS), file, 0);
	memcpy(copy, start, size);
	return mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	       mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED;
}
