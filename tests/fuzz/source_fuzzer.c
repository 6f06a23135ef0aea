/* The readers of C, C++ and Rust sources. */
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	exercise_source(bytes, size);
	return 0;
}
