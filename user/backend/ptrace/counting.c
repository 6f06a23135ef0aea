/*
 * Counts for the functions on breakpoints: the host of the shared rules in the loader. Its links,
 * counters and frames are in hash maps that no traced process can reach.
 */
#include "backend/ptrace/internal.h"

#include "arch/x86_64/machine.h"

#include <string.h>

struct frame_entry {
	uint64_t key;
	struct frame_record value;
};

struct space_entry {
	uint32_t key;
	struct frame_entry *value;
};

struct link_entry {
	struct link_key key;
	struct link_record value;
};

struct line_entry {
	struct counter_key key;
	struct counter_line value;
};

struct lost_entry {
	uint32_t key;
};

/* Each is a hash map. */
struct probe_counts {
	struct link_entry *links;
	struct line_entry *lines;
	struct space_entry *frames;
	struct lost_entry *lost_functions;
};

/* Whom the rules are working for. They pass nothing on to their host. */
static struct {
	struct backend *backend;
	struct probe_counts *counting;
	const struct space *space;
	enum trap_reason reason;
} now;

#define TOTALS (*now.backend->totals)
#define SETTINGS (*now.backend->settings)
#define RULE static
#define REPEAT(most, function, data)                                                               \
	for (__u32 round = 0; round < (most) && !function(round, data); round++) {                 \
	}
#define PROBE_REGISTERS struct registers
#define REGS_PC registers_pc
#define REGS_SP registers_sp
#define REGS_FLAGS registers_flags

#include "shared/probes.h"

static __u64 peek(__u64 address)
{
	return space_word(now.space, address);
}

static __u64 register_at(const struct registers *regs, __u8 offset)
{
	uint64_t value = 0;
	if (offset != NO_REGISTER)
		memcpy(&value, (const char *)&regs->raw + offset, sizeof(value));
	return value;
}

static struct context_record *record_at(__u32 id)
{
	if (id >= now.backend->context_capacity)
		return NULL;
	ledger_import(ptrace_of(now.backend), id);
	return &now.backend->contexts[id];
}

/* The number has come from a total that the program can write. */
static int store_record(__u32 id, const struct context_record *record)
{
	if (id >= now.backend->context_capacity || id <= record->parent || id < record->origin ||
	    now.backend->contexts[id].kind != RECORD_UNUSED)
		return false;
	now.backend->contexts[id] = *record;
	ledger_publish(now.backend, id);
	return true;
}

static struct link_record *link_at(const struct link_key *key)
{
	struct link_entry *entry = hmgetp_null(now.counting->links, *key);
	return entry ? &entry->value : NULL;
}

static int store_link(const struct link_key *key, const struct link_record *link)
{
	hmput(now.counting->links, *key, *link);
	return true;
}

static struct counter_line *line_at(const struct counter_key *key)
{
	struct line_entry *entry = hmgetp_null(now.counting->lines, *key);
	return entry ? &entry->value : NULL;
}

static int store_line(const struct counter_key *key)
{
	hmput(now.counting->lines, *key, (struct counter_line){ 0 });
	return true;
}

static struct frame_record *make_frame(struct probe_counts *counting, uint32_t space,
				       uint64_t frame)
{
	if (hmgeti(counting->frames, space) < 0)
		hmput(counting->frames, space, NULL);
	struct space_entry *frames = hmgetp(counting->frames, space);
	if (hmgeti(frames->value, frame) < 0)
		hmput(frames->value, frame, (struct frame_record){ 0 });
	return &hmgetp(frames->value, frame)->value;
}

static struct frame_record *frame_record(struct thread_state *thread, __u64 frame)
{
	thread->has_frames = true;
	return make_frame(now.counting, now.space->id, frame);
}

static void lose_function(__u32 function_id)
{
	counting_lose_function(now.backend, function_id);
}

static void trap_to_loader(struct thread_state *thread, enum trap_reason reason, __u64 address)
{
	thread->trap_address = address;
	now.reason = reason;
}

static void work_for(struct backend *backend, const struct space *space)
{
	now.backend = backend;
	now.counting = ptrace_of(backend)->counting;
	now.space = space;
	now.reason = TRAP_NONE;
}

enum trap_reason counting_hit(struct tracer *tracer, const struct task *task,
			      const struct registers *regs, const struct probe *probe)
{
	work_for(tracer->backend, task->process->space);
	serve_probe(thread_state_of(tracer, task), regs, probe);
	return now.reason;
}

uint32_t counting_find_context(struct backend *backend, uint32_t thread, uint64_t call,
			       struct shape shape)
{
	work_for(backend, NULL);
	const struct link_record *link = follow_link(&backend->threads[thread], call, &shape);
	return link ? link->context : 0;
}

struct frame_record counting_get_frame(const struct backend *backend, uint32_t space,
				       uint64_t frame)
{
	return *make_frame(ptrace_of(backend)->counting, space, frame);
}

void counting_set_frame(struct backend *backend, uint32_t space, uint64_t frame,
			struct frame_record record)
{
	*make_frame(ptrace_of(backend)->counting, space, frame) = record;
}

void counting_copy_frames(struct backend *backend, uint32_t from_space, uint32_t to_space)
{
	const struct frame_entry *frames = hmget(ptrace_of(backend)->counting->frames, from_space);
	for (size_t i = 0; i < hmlenu(frames); i++)
		counting_set_frame(backend, to_space, frames[i].key, frames[i].value);
}

void counting_free_frames(struct backend *backend, uint32_t space)
{
	struct probe_counts *counting = ptrace_of(backend)->counting;
	struct frame_entry *frames = hmget(counting->frames, space);
	hmfree(frames);
	(void)hmdel(counting->frames, space);
}

void counting_lose_function(struct backend *backend, uint32_t function_id)
{
	hmputs(ptrace_of(backend)->counting->lost_functions, (struct lost_entry){ function_id });
}

struct error *counting_read(const struct backend *backend, struct backend_counts *out)
{
	const struct probe_counts *counting = ptrace_of(backend)->counting;
	ledger_import_all(ptrace_of(backend), out);
	for (size_t i = 0; i < hmlenu(counting->links); i++) {
		arrput(out->link_keys, counting->links[i].key);
		arrput(out->links, counting->links[i].value);
	}
	for (size_t i = 0; i < hmlenu(counting->lines); i++) {
		arrput(out->counter_keys, counting->lines[i].key);
		arrput(out->counters, counting->lines[i].value);
	}
	for (size_t i = 0; i < hmlenu(counting->lost_functions); i++)
		arrput(out->lost_functions, counting->lost_functions[i].key);
	return NULL;
}

struct probe_counts *counting_new(void)
{
	return xcalloc(1, sizeof(struct probe_counts));
}

void counting_free(struct probe_counts *counting)
{
	for (size_t i = 0; i < hmlenu(counting->frames); i++)
		hmfree(counting->frames[i].value);
	hmfree(counting->frames);
	hmfree(counting->links);
	hmfree(counting->lines);
	hmfree(counting->lost_functions);
	free(counting);
}
