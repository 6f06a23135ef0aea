#include "exercise.h"

#include "profile/deep.h"
#include "profile/format.h"
#include "profile/merge.h"
#include "profile/select.h"
#include "report/export/formats.h"
#include "report/model/costs.h"
#include "report/text/annotate.h"
#include "report/text/crash.h"
#include "report/text/differences.h"
#include "report/text/dump.h"
#include "report/text/overview.h"
#include "report/text/stack.h"
#include "report/text/summary.h"
#include "report/text/top.h"
#include "report/text/tree.h"
#include "report/text/why.h"

#include <string.h>
#include <zlib.h>

void mend_footer(uint8_t *bytes, size_t size)
{
	size_t magic_size = strlen(FOOTER_MAGIC);
	if (size < FOOTER_SIZE || memcmp(bytes + size - magic_size, FOOTER_MAGIC, magic_size) != 0)
		return;
	uint8_t *footer = bytes + size - FOOTER_SIZE;
	uint8_t *extension = memmem(bytes, size, EXTENSION_MAGIC, strlen(EXTENSION_MAGIC));
	if (extension)
		memcpy(footer, &(uint64_t){ extension - bytes }, sizeof(uint64_t));
	uint64_t checksum = crc32_z(0, bytes, size - FOOTER_SIZE + sizeof(uint64_t));
	memcpy(footer + sizeof(uint64_t), &checksum, sizeof(checksum));
}

void exercise_writer(const struct profile *profile)
{
	AUTO(free) char *bytes = NULL;
	size_t size = 0;
	FILE *stream = xopen_memstream(&bytes, &size);
	AUTO(error_free) struct error *refusal = deep_write(profile, stream);
	fclose(stream);
	if (refusal)
		return;
	AUTO(profile_free) struct profile *read = NULL;
	AUTO(error_free) struct error *error = deep_decode((const uint8_t *)bytes, size, &read);
	if (error) {
		fprintf(stderr, "the reader refuses what was written: %s\n", error->message);
		abort();
	}
}

static void show_contexts(const struct view *view, uint32_t by, FILE *out)
{
	tree_write(view, &(struct tree_options){ .by = by }, out);
	top_write(view, &(struct top_options){ .by = by }, out);
	top_write(view, &(struct top_options){ .by = by, .bucket_size = 16 }, out);
	stack_write(view, 0, out);
	stack_write_record(view->profile, out);
}

static void show_file(const struct view *view, const struct tally_file *file, uint32_t by,
		      FILE *out)
{
	AUTO(source_close) struct source_text *source = NULL;
	error_free(source_open(file->source.path, &source));
	annotate_write(view, file, source, &(struct annotate_options){ .by = by, .branches = true },
		       out);
	if (!arrlenu(file->lines))
		return;
	struct why_question question = { .file = file,
					 .line = file->lines[arrlenu(file->lines) / 2].number ?: 1,
					 .source = source };
	error_free(why_write(view, &question, out));
}

static void show(const struct profile *profile, bool with_exports, FILE *out)
{
	const struct source_options options = { .keep_system_headers = true };
	AUTO(tally_free) struct tally *tally = tally_new(profile, &options);
	const struct view view = { .profile = profile, .options = &options, .tally = tally };
	uint32_t by = BY_CALLS;
	error_free(costs_choose(profile, NULL, &by));
	overview_write(&view, &(struct overview_options){ .functions = true }, out);
	crashes_write(profile, out);
	if (arrlenu(tally->files))
		show_file(&view, &arrlast(tally->files), by, out);
	if (profile->coverage != COVERAGE_ONCE)
		show_contexts(&view, by, out);
	for (const struct report_format *format = report_formats; with_exports && format->name;
	     format++)
		error_free(format->write(&view, out));
}

static void compare(const struct profile *first, const struct profile *second, FILE *out)
{
	struct profile_diff comparison = profile_compare(first, second);
	differences_write(&comparison, (const struct profile *[]){ first, second },
			  &(struct source_options){ 0 }, 0, out);
	arrfree(comparison.differences);
}

static void merge(const struct profile *first, const struct profile *second, FILE *out)
{
	AUTO(merger_free) struct merger *merger = merger_new();
	merger_add(merger, first);
	merger_add(merger, second);
	AUTO(profile_free) struct profile *sum = merger_finish(merger);
	exercise_writer(sum);
	AUTO(tally_free)
	struct tally *tally = tally_new(sum, &(struct source_options){ .only_totals = true });
	summary_write(sum, tally, "sum", out);
	compare(first, sum, out);
}

/* To its last function or its last label, which leaves some contexts out and keeps others. */
static bool narrow(struct profile *profile, bool by_label)
{
	AUTO(arrfree) const char **globs = NULL;
	by_label = by_label && arrlenu(profile->labels);
	arrput(globs, by_label ? arrlast(profile->labels) : arrlast(profile->procs).name);
	struct context_selection selection = { .labels = by_label ? globs : NULL,
					       .functions = by_label ? NULL : globs };
	AUTO(error_free) struct error *error = profile_select(profile, &selection, false);
	return !error;
}

bool exercise_profile(const uint8_t *bytes, size_t size)
{
	AUTO(profile_free) struct profile *profile = NULL;
	AUTO(error_free) struct error *error = deep_decode(bytes, size, &profile);
	if (error)
		return false;
	FILE *out = fopen("/dev/null", "w");
	error_free(dump_write(bytes, size, out));
	exercise_writer(profile);
	show(profile, true, out);

	AUTO(profile_free) struct profile *part = NULL;
	error_free(deep_decode(bytes, size, &part));
	if (narrow(part, size % 2))
		show(part, false, out);
	compare(part, profile, out);
	merge(profile, part, out);
	fclose(out);
	return true;
}
