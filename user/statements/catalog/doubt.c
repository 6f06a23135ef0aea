#include "statements/catalog/doubt.h"

const char *doubt_reason(enum doubt doubt)
{
	static const char *const reasons[] = {
		[DOUBT_NONE] = "",
		[DOUBT_NO_JUMP] = "the compiler left no jump that tells this way from another",
		[DOUBT_UNROLLED] = "the compiler may have made several rounds of its loop into one",
		[DOUBT_NO_TRACE] = "it may have been inlined where it left no code of its own",
		[DOUBT_NO_CODE] = "the optimiser left no code that is surely its own",
		[DOUBT_TANGLED] = "the compiler rearranged the code here beyond recognition",
		[DOUBT_FOLDED] = "its function was folded with an identical one",
		[DOUBT_BUILDS_DIFFER] =
			"the merged builds may have taken the same way of a macro's test",
		[DOUBT_UNMEASURED] = "the recorder could not measure it",
	};
	return reasons[doubt];
}
