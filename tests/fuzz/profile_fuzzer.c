/* The profile reader, and all that trusts it. A checksum must not be what stops a mutation. */
#include "exercise.h"

#include "base/alloc.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(free) uint8_t *mended = memcpy(xmalloc(size), bytes, size);
	mend_footer(mended, size);
	exercise_profile(mended, size);
	return 0;
}
