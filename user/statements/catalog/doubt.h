#pragma once

/* Why something may have run more often than its count says. */
enum doubt {
	DOUBT_NONE,
	DOUBT_NO_JUMP,
	DOUBT_UNROLLED,
	DOUBT_NO_TRACE,
	DOUBT_NO_CODE,
	DOUBT_TANGLED,
	DOUBT_FOLDED,
	DOUBT_BUILDS_DIFFER,
	DOUBT_UNMEASURED,
};

/* A clause, such as "the recorder could not measure it". */
const char *doubt_reason(enum doubt doubt);
