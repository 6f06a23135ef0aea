/* The constants of the file format, which docs/format.md describes. None of them may change. */
#pragma once

#define DEEP_MAGIC "Mercury deep profiler data version "
#define EXTENSION_MAGIC "covtrace extension\n"
#define FOOTER_MAGIC "covtrace"

enum {
	DEEP_VERSION = 8,
	EXTENSION_VERSION = 1,
	FOOTER_SIZE = 24, /* The extension's offset, the checksum and the magic. */
};

enum deep_tag {
	TAG_END,
	TAG_CALL_SITE_STATIC,
	TAG_CALL_SITE_DYNAMIC,
	TAG_PROC_STATIC,
	TAG_PROC_DYNAMIC,
};

enum deep_call_kind {
	DEEP_CALL_NORMAL,
	DEEP_CALL_SPECIAL,
	DEEP_CALL_HIGHER_ORDER,
	DEEP_CALL_METHOD,
	DEEP_CALL_CALLBACK,
	DEEP_CALL_KINDS,
};

enum {
	FLAG_CANONICAL = 0x100,
	FLAG_COVERAGE_SHIFT = 12,
	LABEL_SPECIAL = 2,
};

/* In file order. */
enum metric {
	METRIC_EXITS,
	METRIC_FAILS,
	METRIC_REDOS,
	METRIC_EXCEPTIONS,
	METRIC_QUANTA,
	METRIC_CALL_SEQS,
	METRIC_ALLOCS,
	METRIC_WORDS,
	METRICS,
};

/* A metric of Mercury's becomes an event of the same name. */
static const struct {
	const char *name;
	unsigned bit;
} deep_metrics[METRICS] = {
	{ "exits", 0x2 },    { "fails", 0x4 },	   { "redos", 0x40 },  { "exceptions", 0x80 },
	{ "quanta", 0x100 }, { "call_seqs", 0x8 }, { "allocs", 0x10 }, { "words", 0x20 },
};

/* Sections come in this order, each at most once; those up to SECTION_PROCS are required. */
enum section {
	SECTION_STRINGS = 1,
	SECTION_RUN,
	SECTION_OBJECTS,
	SECTION_FILES,
	SECTION_PROCS,
	SECTION_REACHED,
	SECTION_CUTS,
	SECTION_LABELS,
	SECTION_EVENTS,
	SECTION_CRASHES,
	SECTION_UNTRACED,
	SECTION_DEPTHS,
	SECTION_EVIDENCE,
	SECTION_DROPPED,
	SECTION_NAMED = 16,
	SECTION_BACKENDS = 18,
	SECTION_TESTS = 20,
	SECTION_COMPARISONS = 22,
	SECTION_OUTCOMES,
	SECTION_LIMIT,
};

enum {
	TEST_ROLE_MASK = 7,
	TEST_MERGED = 8,
	DEEPEST_TEST = 100,
};

enum {
	PROC_UNMEASURED = 1,
	PROC_FROM_MERCURY = 2,
};

enum {
	EVIDENCE_ARTIFICIAL = 1,
	EVIDENCE_MARKS_STATEMENTS = 2,
	EVIDENCE_WHOLE_OBJECT = 4,
	EVIDENCE_UNOPTIMISED = 8,
};

enum {
	BLOCK_END_MASK = 7,
	BLOCK_LANDING_PAD = 8,
	BLOCK_LABEL = 16,
	BLOCK_CONDITION = 32,
	BLOCK_BEGINS_HANDLER = 64,
};

enum {
	RELATION_MASK = 7,
	CONDITION_HOLDS_IF_TAKEN = 8,
	CONDITION_COMPUTED = 16,
	CONDITION_UNSIGNED = 32,
	CONDITION_WIDTH_SHIFT = 6, /* Of 0 for 4 bytes, and otherwise their number. */
};

enum {
	LANDMARK_KIND_MASK = 7,
	LANDMARK_MOVES = 8, /* Its file or scope is not that of the one before. */
};

enum {
	POINT_KIND_MASK = 3,
	POINT_UNMEASURED = 4,
	POINT_EXCEPTIONAL = 8,
	POINT_SWITCH = 16,
};
