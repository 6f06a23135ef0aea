/* The analysis of ELF files. */
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	exercise_elf(bytes, size);
	return 0;
}
