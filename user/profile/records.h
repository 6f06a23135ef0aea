/* The items of a Deep.data file as they stand in it. Ids start at 1; slices point into the file. */
#pragma once

#include "base/cursor.h"
#include "profile/format.h"
#include "profile/profile.h"

struct point_record {
	struct slice goal_path;
	bool is_arm;
	uint64_t count; /* In a static file. */
};

struct proc_record {
	uint32_t id;
	uint8_t label_kind;
	bool exported;
	struct slice type, declaring_module, module, name, file;
	uint32_t arity, mode, line;
	uint32_t *sites;
	struct point_record *points;
};

struct site_record {
	uint32_t id;
	enum deep_call_kind kind;
	uint32_t callee; /* A procedure, or 0. */
	uint32_t line;
	struct slice type_subst, file, goal_path;
};

struct context_record {
	uint32_t id;
	uint32_t proc;
	uint32_t slot_count;
	uint32_t point_count;
	struct count *counts; /* Those above 0. */
	struct call *slots;   /* The callee is the id of a call; the count is not used. */
};

struct call_record {
	uint32_t id;
	uint32_t callee; /* A context. */
	uint64_t metrics[METRICS];
};

/* In each table, the item with id N is at N - 1, and every id that an item names exists. */
struct records {
	unsigned version;
	struct slice program;
	unsigned word_size;
	enum coverage coverage;
	uint32_t max_call, max_site, max_context, max_proc;
	uint64_t ticks_per_second, instrumentation_quanta, user_quanta, call_seqs;
	uint32_t root;
	struct proc_record *procs;
	struct site_record *sites;
	struct context_record *contexts;
	struct call_record *calls;
};

/* The caller owns *out, and keeps the bytes for as long. */
struct error *records_parse(const uint8_t *bytes, size_t size, struct records **out);
void records_free(struct records *records); /* NULL is fine. */
DEFINE_AUTO(records_free, struct records *)

/* A length, then that many bytes. */
struct slice parse_string(struct cursor *cursor);
/* Wraps the cause in the words for a damaged file; NULL stays NULL. */
struct error *error_damaged(struct error *cause);
