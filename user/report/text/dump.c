/* Mercury's part is shown as it stands in the file, in Mercury's terms; the extension follows. */
#include "report/text/dump.h"

#include "base/json.h"
#include "profile/deep.h"
#include "profile/extension.h"
#include "profile/records.h"

#include <inttypes.h>

static void write_text(const char *name, const char *text, FILE *out)
{
	if (!text)
		return;
	fprintf(out, " %s=", name);
	AUTO(json_free) struct json *quoted = json_new(out, JSON_COMPACT);
	json_string(quoted, NULL, text);
}

static void write_slice(const char *name, struct slice slice, FILE *out)
{
	AUTO(free)
	char *text =
		slice.size ? xasprintf("%.*s", (int)(slice.size & INT32_MAX), slice.text) : NULL;
	write_text(name, text, out);
}

static void write_header(const struct records *records, FILE *out)
{
	fprintf(out, "header version=%u", records->version);
	write_slice("program", records->program, out);
	fprintf(out, " word_size=%u coverage=%s root=pd%u\n", records->word_size,
		coverage_name(records->coverage), records->root);
	fprintf(out, "  max_csd=%u max_css=%u max_pd=%u max_ps=%u\n", records->max_call,
		records->max_site, records->max_context, records->max_proc);
	fprintf(out,
		"  ticks_per_second=%" PRIu64 " instrumentation_quanta=%" PRIu64
		" user_quanta=%" PRIu64 " call_seqs=%" PRIu64 "\n",
		records->ticks_per_second, records->instrumentation_quanta, records->user_quanta,
		records->call_seqs);
}

static void write_proc_record(const struct proc_record *proc, enum coverage coverage, FILE *out)
{
	static const char *const kinds[] = { "predicate", "function", "special" };
	fprintf(out, "ps%u %s", proc->id, kinds[proc->label_kind]);
	write_slice("name", proc->name, out);
	write_slice("type", proc->type, out);
	write_slice("declared_in", proc->declaring_module, out);
	write_slice("module", proc->module, out);
	fprintf(out, " arity=%u mode=%u", proc->arity, proc->mode);
	write_slice("file", proc->file, out);
	fprintf(out, " line=%u%s", proc->line, proc->exported ? " exported" : "");
	FOR_EACH(site, proc->sites)
		fprintf(out, "%scss%u", site == proc->sites ? " sites=" : ",", *site);
	fputc('\n', out);
	FOR_EACH(point, proc->points) {
		fprintf(out, "  point %td %s", point - proc->points,
			point->is_arm ? "branch_arm" : "coverage_after");
		write_slice("path", point->goal_path, out);
		if (coverage == COVERAGE_STATIC)
			fprintf(out, " count=%" PRIu64, point->count);
		fputc('\n', out);
	}
}

static void write_site_record(const struct site_record *site, FILE *out)
{
	static const char *const kinds[] = { "normal", "special", "higher_order", "method",
					     "callback" };
	fprintf(out, "css%u %s", site->id, kinds[site->kind]);
	if (site->callee)
		fprintf(out, " callee=ps%u", site->callee);
	write_slice("type_subst", site->type_subst, out);
	write_slice("file", site->file, out);
	fprintf(out, " line=%u", site->line);
	write_slice("path", site->goal_path, out);
	fputc('\n', out);
}

/* Only the slots and counts that are not empty are listed. */
static void write_context_record(const struct context_record *context, FILE *out)
{
	fprintf(out, "pd%u proc=ps%u", context->id, context->proc);
	FOR_EACH(slot, context->slots)
		fprintf(out, "%s%u:csd%u", slot == context->slots ? " slots=" : ",", slot->site,
			slot->callee);
	FOR_EACH(count, context->counts)
		fprintf(out, "%s%u:%" PRIu64, count == context->counts ? " counts=" : ",",
			count->point, count->value);
	fputc('\n', out);
}

static void write_call_record(const struct call_record *call, FILE *out)
{
	fprintf(out, "csd%u callee=pd%u", call->id, call->callee);
	for (int metric = 0; metric < METRICS; metric++)
		if (call->metrics[metric])
			fprintf(out, " %s=%" PRIu64, deep_metrics[metric].name,
				call->metrics[metric]);
	fputc('\n', out);
}

static void write_records(const struct records *records, FILE *out)
{
	write_header(records, out);
	FOR_EACH(proc, records->procs)
		write_proc_record(proc, records->coverage, out);
	FOR_EACH(site, records->sites)
		write_site_record(site, out);
	FOR_EACH(context, records->contexts)
		write_context_record(context, out);
	FOR_EACH(call, records->calls)
		write_call_record(call, out);
}

static void write_index(const char *name, uint32_t index, FILE *out)
{
	if (index != NO_INDEX)
		fprintf(out, " %s=%u", name, index);
}

static void end_with_place(struct place place, FILE *out)
{
	write_index("file", place.file, out);
	write_index("line", place.line ?: NO_INDEX, out);
	write_index("scope", place.scope, out);
	fputc('\n', out);
}

static void write_cuts(const char *owner, size_t id, const struct cut *cuts, FILE *out)
{
	FOR_EACH(cut, cuts)
		fprintf(out, "cut %s%zu point=%u address=0x%" PRIx64 " count=%" PRId64 "\n", owner,
			id, cut->point, cut->vaddr, cut->count);
}

static void write_point(const struct proc *proc, const struct point *point, FILE *out)
{
	fprintf(out, "  %s %td address=0x%" PRIx64, point_kind_name(point->kind),
		point - proc->points, point->vaddr);
	if (point->kind == POINT_ARM)
		fprintf(out, " target=0x%" PRIx64 "%s", point->target,
			point->is_switch ? " switch" : "");
	write_text("name", point->name, out);
	fputs(point->exceptional ? " exceptional" : "", out);
	if (point->unmeasured)
		fputs(" unmeasured", out);
	else
		fprintf(out, " count=%" PRIu64, point->count);
	end_with_place(point->place, out);
}

static void write_comparison(const struct comparison *comparison, FILE *out)
{
	static const char *const relations[] = {
		"order", "equal", "equal_to", "below", [RELATION_IN_BIN] = "bin", "asked_bin"
	};
	fprintf(out, "  comparison block=%u offset=%u %s", comparison->block, comparison->offset,
		relations[comparison->relation]);
	if (comparison->relation >= RELATION_EQUAL_TO_CONSTANT)
		fprintf(out, "=%d", comparison->constant);
	fprintf(out, " failed=%" PRIu64 " held=%" PRIu64 "\n", comparison->counts[false],
		comparison->counts[true]);
}

static void write_code(const struct proc *proc, size_t id, FILE *out)
{
	fprintf(out, "code ps%zu address=0x%" PRIx64 " frame_bytes=%u", id, proc->vaddr,
		proc->frame_size);
	if (proc->unmeasured)
		fputs(" unmeasured", out);
	else
		fprintf(out, " calls=%" PRIu64, proc->calls);
	write_index("object", proc->object, out);
	end_with_place((struct place){ proc->file, proc->line, NO_INDEX }, out);
	FOR_EACH(scope, proc->scopes) {
		fprintf(out, "  scope %td", scope - proc->scopes);
		write_text("name", scope->name, out);
		write_index("file", scope->file, out);
		fprintf(out, " line=%u called_at", scope->line);
		end_with_place(scope->call, out);
	}
	FOR_EACH(point, proc->points)
		write_point(proc, point, out);
	FOR_EACH(comparison, proc->comparisons)
		write_comparison(comparison, out);
	FOR_EACH(row, proc->rows) {
		fprintf(out, "  row block=%u address=0x%" PRIx64, row->point, row->vaddr);
		end_with_place(row->place, out);
	}
	FOR_EACH(site, proc->sites) {
		fprintf(out, "  site %td address=0x%" PRIx64, site - proc->sites, site->vaddr);
		end_with_place(site->place, out);
	}
}

static void write_tables(const struct profile *profile, FILE *out)
{
	fprintf(out, "run coverage=%s max_stack_bytes=%" PRIu64 "\n",
		coverage_name(profile->coverage), profile->max_stack_bytes);
	FOR_EACH(backend, profile->backends) {
		fputs("backend", out);
		write_text("name", *backend, out);
		fputc('\n', out);
	}
	FOR_EACH(warning, profile->warnings) {
		fputs("warning", out);
		write_text("text", *warning, out);
		fputc('\n', out);
	}
	FOR_EACH(object, profile->objects) {
		fprintf(out, "object %td", object - profile->objects);
		write_text("path", object->path, out);
		write_text("build_id", object->build_id, out);
		fputc('\n', out);
	}
	FOR_EACH(file, profile->files) {
		fprintf(out, "file %td", file - profile->files);
		write_text("path", file->path, out);
		write_text("md5", file->md5, out);
		fprintf(out, " built_at=%" PRId64 "\n", file->built_at);
	}
	FOR_EACH(label, profile->labels) {
		fprintf(out, "label %td", label - profile->labels);
		write_text("name", *label, out);
		fputc('\n', out);
	}
	FOR_EACH(event, profile->events) {
		fprintf(out, "event %td", event - profile->events);
		write_text("name", event->name, out);
		fprintf(out, " period=%" PRIu64 " instrumentation=%" PRIu64 "\n", event->period,
			event->instrumentation);
	}
}

static void write_activity(const struct profile *profile, FILE *out)
{
	FOR_EACH(context, profile->contexts) {
		size_t id = context - profile->contexts + 1;
		if (context->parent == ROOT_CONTEXT && context->label != NO_INDEX)
			fprintf(out, "labelled pd%zu label=%u\n", id, context->label);
		write_cuts("pd", id, context->cuts, out);
		FOR_EACH(cost, context->costs)
			fprintf(out,
				"cost pd%zu event=%u address=0x%" PRIx64 " value=%" PRIu64 "%s\n",
				id, cost->event, cost->vaddr, cost->value,
				cost->is_untraced ? " untraced" : "");
		if (context->stack_bytes)
			fprintf(out, "depth pd%zu bytes=%" PRIu64 "\n", id, context->stack_bytes);
	}
	FOR_EACH(crash, profile->crashes) {
		fprintf(out, "crash pd%u signal=%d address=0x%" PRIx64, crash->context + 1,
			crash->signal, crash->vaddr);
		end_with_place(crash->place, out);
	}
}

static void write_extension(const struct extension_section *sections, const struct profile *profile,
			    FILE *out)
{
	fprintf(out, "extension version=%d\n", EXTENSION_VERSION);
	FOR_EACH(section, sections)
		fprintf(out, "section %" PRIu64 " %s bytes=%zu\n", section->id,
			extension_section_name(section->id) ?: "unknown",
			cursor_left(&section->content));
	write_tables(profile, out);
	FOR_EACH(proc, profile->procs) {
		write_code(proc, proc - profile->procs + 1, out);
		if (profile->coverage != COVERAGE_DYNAMIC)
			write_cuts("ps", proc - profile->procs + 1, proc->cuts, out);
	}
	write_activity(profile, out);
}

struct error *dump_write(const uint8_t *bytes, size_t size, FILE *out)
{
	AUTO(profile_free) struct profile *profile = NULL;
	AUTO(records_free) struct records *records = NULL;
	AUTO(arrfree) struct extension_section *sections = NULL;
	TRY(deep_decode(bytes, size, &profile));
	TRY(records_parse(bytes, size, &records));
	TRY(extension_find(bytes, size, &sections));
	write_records(records, out);
	if (sections)
		write_extension(sections, profile, out);
	return NULL;
}
