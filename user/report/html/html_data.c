#include "report/html/html_data.h"

#include "base/demangle.h"
#include "base/version.h"
#include "report/html/slots.h"
#include "report/model/names.h"
#include "source/text.h"

#include <inttypes.h>
#include <string.h>

struct page_data {
	const struct view *view;
	struct chains *chains;
	struct slots *slots;
	struct names *names;
	FILE *out;
};

/* The page takes -1 for no index. */
static int64_t index_of(uint32_t index)
{
	return index == NO_INDEX ? -1 : (int64_t)index;
}

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

static const char *comma(const void *item, const void *first)
{
	return item == first ? "" : ",";
}

/* `before` is JSON. */
static void write_after(const char *before, const char *text, FILE *out)
{
	AUTO(free) char *printable = text_printable(text ?: "");
	fputs(before, out);
	text_write_json(printable, out);
}

static void write_list(const char *name, const char *const *texts, FILE *out)
{
	fprintf(out, ",\"%s\":[", name);
	FOR_EACH(text, texts)
		write_after(comma(text, texts), *text, out);
	fputc(']', out);
}

static void write_run(const struct profile *profile, FILE *out)
{
	uint32_t by = BY_CALLS;
	error_free(costs_choose(profile, NULL, &by));
	fprintf(out, "{\"version\":\"%s\",\"coverage\":\"%s\",\"mainEvent\":%" PRId64,
		COVTRACE_VERSION, coverage_name(profile->coverage), index_of(by));
	write_after(",\"program\":", profile->program, out);
	write_list("warnings", profile->warnings, out);
	write_list("labels", profile->labels, out);
	fputs(",\"events\":[", out);
	FOR_EACH(event, profile->events) {
		fputs(comma(event, profile->events), out);
		write_after("{\"name\":", event->name, out);
		fprintf(out, ",\"isTime\":%s,\"instrumentation\":%" PRIu64 "}",
			boolean(costs_are_time(profile, event - profile->events)),
			event->instrumentation);
	}
	fputc(']', out);
}

static void write_source(const struct tally_file *file, FILE *out)
{
	AUTO(source_close) struct source_text *source = NULL;
	if (file->built)
		error_free(source_open(file->source.path, &source));
	fprintf(out, ",\"hasChanged\":%s,\"text\":%s",
		boolean(source && source_has_changed(source, file->built)), source ? "[" : "null");
	if (!source)
		return;
	source_split(source);
	FOR_EACH(line, source->lines) {
		AUTO(free) char *printable = source_line_printable(*line);
		fputs(comma(line, source->lines), out);
		text_write_json(printable, out);
	}
	fputc(']', out);
}

static void write_lines(const struct tally_line *lines, const uint32_t *slots, FILE *out)
{
	fputs(",\"lines\":[", out);
	FOR_EACH(line, lines) {
		fprintf(out, "%s{\"line\":%u,\"slot\":%u,\"isHeading\":%s,\"arms\":[",
			comma(line, lines), line->number, slots[line - lines],
			boolean(line->is_heading));
		FOR_EACH(branch, line->branches)
			fprintf(out, "%s%u", comma(branch, line->branches), branch->group);
		fputs("]}", out);
	}
	fputc(']', out);
}

static void write_named(const char *name, uint32_t line, size_t slot, FILE *out)
{
	write_after("{\"name\":", name, out);
	fprintf(out, ",\"line\":%u,\"slot\":%zu}", line, slot);
}

static void write_file(const struct tally_file *file, const struct file_slots *slots, FILE *out)
{
	write_after("{\"name\":", file->source.name, out);
	write_source(file, out);
	write_lines(file->lines, slots->lines, out);
	fputs(",\"functions\":[", out);
	for (size_t i = 0; i < arrlenu(file->functions); i++) {
		AUTO(free) char *name = demangle_briefly(file->functions[i].name);
		fputs(i ? "," : "", out);
		write_named(name, file->functions[i].line, slots->first_function + i, out);
	}
	fputs("],\"markers\":[", out);
	for (size_t i = 0; i < arrlenu(file->markers); i++) {
		fputs(i ? "," : "", out);
		write_named(file->markers[i].name, file->markers[i].line, slots->first_marker + i,
			    out);
	}
	fputs("]}", out);
}

static void write_files(const struct page_data *data)
{
	const struct tally_file *files = data->view->tally->files;
	fputs(",\"files\":[", data->out);
	FOR_EACH(file, files) {
		fputs(comma(file, files), data->out);
		write_file(file, &data->slots->files[file - files], data->out);
	}
	fputs("],\"paths\":[", data->out);
	for (size_t i = 0; i < arrlenu(data->view->profile->files); i++) {
		write_after(i ? ",{\"name\":" : "{\"name\":", names_file(data->names, i),
			    data->out);
		fprintf(data->out, ",\"file\":%" PRId64 "}", index_of(data->slots->tally_files[i]));
	}
	fputc(']', data->out);
}

static void write_slots(const struct slot *slots, FILE *out)
{
	fputs(",\"totals\":[", out);
	FOR_EACH(slot, slots)
		fprintf(out, "%s%" PRIu64, comma(slot, slots), slot->total);
	fputs("],\"doubtful\":[", out);
	FOR_EACH(slot, slots)
		fprintf(out, "%s%d", comma(slot, slots), slot->is_doubtful);
	fputc(']', out);
}

static void write_contests(const struct contest_slots *contests, FILE *out)
{
	fputs(",\"contests\":[", out);
	FOR_EACH(contest, contests)
		fprintf(out, "%s{\"line\":%" PRId64 ",\"copy\":%u,\"rows\":%u}",
			comma(contest, contests), index_of(contest->line), contest->copy,
			contest->row_count);
	fputc(']', out);
}

static void write_link(const struct page_data *data, const struct link *link,
		       const struct link_shares *shares)
{
	FILE *out = data->out;
	const struct link_key *key = &link->key;
	write_after("{\"name\":", names_function(data->names, key->symbol), out);
	fprintf(out, ",\"parent\":%" PRId64 ",\"label\":%" PRId64 ",\"slot\":%" PRId64,
		index_of(key->parent), index_of(key->label), index_of(shares->function));
	fprintf(out, ",\"path\":%" PRId64 ",\"line\":%u,\"callPath\":%" PRId64 ",\"callLine\":%u",
		index_of(key->file), key->line, index_of(key->call_file), key->call_line);
	fprintf(out, ",\"isInlined\":%s,\"isRecursive\":%s,\"calls\":%" PRIu64 ",\"shares\":[",
		boolean(key->is_inlined), boolean(link->is_recursive),
		key->is_inlined ? shares->entries : link->calls);
	FOR_EACH(share, shares->shares)
		fprintf(out, "%s%u,%" PRIu64, comma(share, shares->shares), share->slot,
			share->count);
	fputs("],\"costs\":[", out);
	FOR_EACH(cost, link->costs)
		fprintf(out,
			"%s{\"event\":%u,\"path\":%" PRId64 ",\"line\":%u,\"value\":%" PRIu64 "}",
			comma(cost, link->costs), cost->event, index_of(cost->file), cost->line,
			cost->value);
	fputs("]}", out);
}

static void write_links(const struct page_data *data)
{
	fputs(",\"links\":[", data->out);
	for (size_t i = 0; i < arrlenu(data->slots->links); i++) {
		fputs(i ? "," : "", data->out);
		write_link(data, &data->chains->links[i], &data->slots->links[i]);
	}
	fputc(']', data->out);
}

/* This may add inlined links to the chains, so it goes before they are counted. */
static void write_crashes(const struct page_data *data)
{
	const struct profile *profile = data->view->profile;
	fputs(",\"crashes\":[", data->out);
	FOR_EACH(crash, profile->crashes) {
		struct place place = crash_place(profile, crash);
		fputs(comma(crash, profile->crashes), data->out);
		write_after("{\"signal\":", strsignal(crash->signal), data->out);
		fprintf(data->out, ",\"link\":%u,\"path\":%" PRId64 ",\"line\":%u}",
			chains_link_at(data->chains, crash->context, place.scope),
			index_of(place.file), place.line);
	}
	fputc(']', data->out);
}

void html_data_write(const struct view *view, FILE *out)
{
	AUTO(chains_free) struct chains *chains = chains_new(view->profile);
	AUTO(names_free) struct names *names = names_new(view->profile, view->options);
	struct page_data data = { view, chains, NULL, names, out };
	write_run(view->profile, out);
	write_crashes(&data);
	AUTO(slots_free) struct slots *slots = data.slots = slots_new(view, chains);
	write_files(&data);
	write_slots(slots->all, out);
	write_contests(slots->contests, out);
	write_links(&data);
	fputc('}', out);
}
