#include "frameworks/memory.h"

#include <string.h>
#include <unistd.h>

uint64_t memory_word(int memory, uint64_t address)
{
	uint64_t word;
	return pread(memory, &word, sizeof(word), (off_t)address) == sizeof(word) ? word : 0;
}

char *memory_string(int memory, uint64_t address)
{
	char text[LONGEST_TEST_NAME + 1];
	ssize_t size = pread(memory, text, LONGEST_TEST_NAME, (off_t)address);
	if (size <= 0)
		return NULL;
	text[size] = 0;
	return xstrdup(text);
}

static char *string_of_size(int memory, uint64_t address, uint64_t size)
{
	AUTO(free) char *text = memory_string(memory, address);
	return text && strlen(text) == (size < LONGEST_TEST_NAME ? size : LONGEST_TEST_NAME)
		       ? TAKE(text)
		       : NULL;
}

/* Only in the right layout does the text have the size that the object gives. */
char *memory_std_string(int memory, uint64_t *address)
{
	uint64_t start = *address, words[3] = { 0 };
	if (pread(memory, words, sizeof(words), (off_t)start) <= 0)
		return NULL;
	*address = start + 32; /* libstdc++: a pointer, a size, and room for a short text. */
	char *text = string_of_size(memory, words[0], words[1]);
	if (text)
		return text;
	*address = start + 8; /* Its old ABI: a pointer, with the size before the text. */
	text = string_of_size(memory, words[0], memory_word(memory, words[0] - 24));
	if (text)
		return text;
	*address = start + 24; /* libc++: the lowest bit tells a long one. */
	return words[0] & 1 ? string_of_size(memory, words[2], words[1])
			    : string_of_size(memory, start + 1, (words[0] & 0xff) >> 1);
}
