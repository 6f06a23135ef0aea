/*
 * Callgrind's format. Each context is a function that is named with its callers, as Valgrind's
 * --separate-callers names it: f'caller'main. The first event is the calls that a context received.
 * The untraced code that a context calls is one more function, below it.
 */
#include "base/version.h"
#include "report/export/formats.h"
#include "report/model/addresses.h"
#include "report/model/costs.h"
#include "report/model/names.h"
#include "statements/weights.h"

#include <ctype.h>
#include <inttypes.h>

/* A name is written once, with a number that stands for it afterwards. */
struct writer {
	const struct profile *profile;
	struct names *names;
	struct code_address *addresses;
	struct cost_sum **sums; /* For the calls and then for each event, by context. */
	const struct charge *charges, *charges_end; /* Those that are still to be written. */
	bool *named_contexts;
	bool *named_files; /* Index 0 of these two is for NO_INDEX. */
	bool *named_objects;
	FILE *out;
};

static void write_name(struct writer *writer, const char *key, bool *named, uint32_t index,
		       const char *name)
{
	uint32_t position = index + 1;
	fprintf(writer->out, "%s=(%u)", key, position + 1);
	if (!named[position]) {
		fputc(' ', writer->out);
		text_write(name, writer->out);
	}
	named[position] = true;
	fputc('\n', writer->out);
}

static void write_file(struct writer *writer, const char *key, uint32_t file)
{
	write_name(writer, key, writer->named_files, file,
		   file == NO_INDEX ? "???" : names_file(writer->names, file));
}

static void write_chain(const struct writer *writer, uint32_t index, char separator)
{
	const struct profile *profile = writer->profile;
	uint32_t at = index;
	do {
		const char *symbol = profile->procs[profile->contexts[at].proc].name;
		fprintf(writer->out, "%c%s", at == index ? separator : '\'',
			names_function(writer->names, symbol));
		at = profile->contexts[at].parent;
	} while (at != ROOT_CONTEXT && at != NO_INDEX);
	if (profile->contexts[index].label != NO_INDEX) {
		AUTO(free)
		char *label = text_printable(profile->labels[profile->contexts[index].label]);
		fprintf(writer->out, "'[%s]", label);
	}
}

static void write_function(struct writer *writer, uint32_t context, bool is_callee)
{
	const struct profile *profile = writer->profile;
	const struct proc *proc = &profile->procs[profile->contexts[context].proc];
	write_name(writer, is_callee ? "cob" : "ob", writer->named_objects, proc->object,
		   proc->object == NO_INDEX ? "???" : profile->objects[proc->object].path);
	write_file(writer, is_callee ? "cfi" : "fl", proc->file);
	fprintf(writer->out, "%s=(%u)", is_callee ? "cfn" : "fn", context + 1);
	if (!writer->named_contexts[context])
		write_chain(writer, context, ' ');
	writer->named_contexts[context] = true;
	fputc('\n', writer->out);
}

/* Readers split a function by file, so inlined code of another file goes to the line that calls. */
static uint32_t line_in_own_file(const struct proc *proc, struct place place)
{
	while (place.file != proc->file && place.scope != NO_INDEX)
		place = proc->scopes[place.scope].call;
	return place.file == proc->file ? place.line : 0;
}

static void write_position(const struct writer *writer, const struct proc *proc, uint64_t vaddr,
			   struct place place)
{
	fprintf(writer->out, "0x%" PRIx64 " %u", vaddr, line_in_own_file(proc, place));
}

static void write_value(const struct writer *writer, const struct cost *cost)
{
	for (uint32_t i = 0; i <= cost->event; i++)
		fputs(" 0", writer->out);
	fprintf(writer->out, " %" PRIu64 "\n", cost->value);
}

/* Its number follows those of the contexts. */
static void write_untraced_function(struct writer *writer, uint32_t caller, bool is_callee)
{
	size_t number = arrlenu(writer->profile->contexts) + caller;
	write_name(writer, is_callee ? "cob" : "ob", writer->named_objects, NO_INDEX, "???");
	write_file(writer, is_callee ? "cfi" : "fl", NO_INDEX);
	fprintf(writer->out, "%s=(%zu)", is_callee ? "cfn" : "fn", number + 1);
	if (!writer->named_contexts[number]) {
		fputs(" " UNTRACED_NAME, writer->out);
		if (caller != ROOT_CONTEXT)
			write_chain(writer, caller, '\'');
	}
	writer->named_contexts[number] = true;
	fputc('\n', writer->out);
}

/* Calls to untraced code are not counted, and the format takes no call that was made 0 times. */
static void write_charges(struct writer *writer, uint32_t index)
{
	const struct context *context = &writer->profile->contexts[index];
	const struct proc *proc = &writer->profile->procs[context->proc];
	fprintf(writer->out, "0x%" PRIx64 " %u %" PRIu64 "\n", proc->vaddr, proc->line,
		context->calls);
	for (; writer->charges != writer->charges_end && writer->charges->context == index;
	     writer->charges++) {
		const struct charge *charge = writer->charges;
		if (charge->cost.is_untraced) {
			write_untraced_function(writer, index, true);
			fputs("calls=1 0x0 0\n", writer->out);
		}
		write_position(writer, proc, charge->cost.vaddr, charge->place);
		write_value(writer, &charge->cost);
	}
}

static void write_untraced(struct writer *writer, uint32_t caller)
{
	if (!writer->named_contexts[arrlenu(writer->profile->contexts) + caller])
		return;
	fputc('\n', writer->out);
	write_untraced_function(writer, caller, false);
	fputs("0x0 0", writer->out);
	FOR_EACH(sums, writer->sums)
		fprintf(writer->out, " %" PRIu64, (*sums)[caller].untraced);
	fputc('\n', writer->out);
}

/* A recursive call has no cost of its own: the call that entered the cycle has all of it. */
static void write_call(struct writer *writer, uint32_t caller, const struct call *call)
{
	const struct profile *profile = writer->profile;
	const struct proc *proc = &profile->procs[profile->contexts[caller].proc];
	const struct proc *callee = &profile->procs[profile->contexts[call->callee].proc];
	write_function(writer, call->callee, true);
	fprintf(writer->out, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n", call->count, callee->vaddr,
		callee->line);
	write_position(writer, proc, proc->sites[call->site].vaddr, proc->sites[call->site].place);
	bool is_recursive = call_is_recursive(profile, caller, call);
	FOR_EACH(sums, writer->sums)
		fprintf(writer->out, " %" PRIu64, is_recursive ? 0 : (*sums)[call->callee].total);
	fputc('\n', writer->out);
}

/* A conditional jump is written at its second arm, which is the taken one. */
static void write_jump(const struct writer *writer, const struct context *context,
		       const struct count *count)
{
	const struct proc *proc = &writer->profile->procs[context->proc];
	const struct point *arm = &proc->points[count->point];
	if (arm->kind != POINT_ARM || arm->is_outside || proc->object == NO_INDEX)
		return;
	if (arm->is_switch) {
		fprintf(writer->out, "jump=%" PRIu64 " ", count->value);
	} else if (count->point && arm[-1].kind == POINT_ARM && !arm[-1].unmeasured) {
		uint64_t not_taken = point_count_in(proc, context, count->point - 1);
		fprintf(writer->out, "jcnd=%" PRIu64 "/%" PRIu64 " ", count->value,
			count_add(count->value, not_taken));
	} else {
		return;
	}
	write_position(writer, proc, arm->target,
		       sampled_place(writer->profile, writer->addresses, context, arm->target));
	fputc('\n', writer->out);
	write_position(writer, proc, arm->vaddr, arm->place);
	fputc('\n', writer->out);
}

static void write_context(struct writer *writer, uint32_t index)
{
	const struct context *context = &writer->profile->contexts[index];
	fputc('\n', writer->out);
	write_function(writer, index, false);
	write_charges(writer, index);
	FOR_EACH(count, context->counts)
		if (!is_outcome(&writer->profile->procs[context->proc], count->point))
			write_jump(writer, context, count);
	FOR_EACH(call, context->callees)
		if (call->count)
			write_call(writer, index, call);
	write_untraced(writer, index);
}

/* The name of an event is one word. */
static void write_event_name(const char *name, FILE *out)
{
	fputs(isalpha((unsigned char)*name) ? " " : " e", out);
	for (; *name; name++)
		fputc(isalnum((unsigned char)*name) ? *name : '_', out);
}

static void write_header(const struct writer *writer)
{
	FILE *out = writer->out;
	fputs("# callgrind format\nversion: 1\ncreator: covtrace " COVTRACE_VERSION "\ncmd: ", out);
	text_write(writer->profile->program, out);
	FOR_EACH(warning, writer->profile->warnings) {
		fputs("\ndesc: Warning: ", out);
		text_write(*warning, out);
	}
	fputs("\npositions: instr line\nevents: calls", out);
	FOR_EACH(event, writer->profile->events)
		write_event_name(event->name, out);
	fputs("\nsummary:", out);
	FOR_EACH(sums, writer->sums)
		fprintf(out, " %" PRIu64, (*sums)[ROOT_CONTEXT].total);
	fputc('\n', out);
}

struct error *callgrind_write(const struct view *view, FILE *out)
{
	const struct profile *profile = view->profile;
	AUTO(names_free) struct names *names = names_new(profile, view->options);
	AUTO(arrfree) struct code_address *addresses = addresses_new(profile);
	AUTO(free) bool *contexts = xcalloc(2 * arrlenu(profile->contexts), sizeof(bool));
	AUTO(free) bool *files = xcalloc(arrlenu(profile->files) + 1, sizeof(bool));
	AUTO(free) bool *objects = xcalloc(arrlenu(profile->objects) + 1, sizeof(bool));
	AUTO(arrfree) struct charge *charges = charges_new(profile);
	struct writer writer = { profile,  names,   addresses,
				 NULL,	   charges, charges ? charges + arrlenu(charges) : NULL,
				 contexts, files,   objects,
				 out };
	arrput(writer.sums, costs_of_contexts(profile, BY_CALLS, NULL));
	for (size_t i = 0; i < arrlenu(profile->events); i++)
		arrput(writer.sums, costs_of_contexts(profile, i, NULL));

	write_header(&writer);
	for (size_t i = 0; i < arrlenu(profile->contexts); i++)
		write_context(&writer, i);
	FOR_EACH(sums, writer.sums)
		free(*sums);
	arrfree(writer.sums);
	return NULL;
}
