/* SonarQube's generic coverage format. It knows lines and branches, and only whether each ran. */
#include "report/export/formats.h"

#include "report/export/xml.h"

#include <inttypes.h>

static void write_line(const struct tally_line *line, FILE *out)
{
	struct ratio branches = tally_line_branches(line);
	fprintf(out, "<lineToCover lineNumber=\"%u\" covered=\"%s\"", line->number,
		line->count ? "true" : "false");
	if (branches.total)
		fprintf(out, " branchesToCover=\"%" PRIu64 "\" coveredBranches=\"%" PRIu64 "\"",
			branches.total, branches.reached);
	fputs("/>\n", out);
}

struct error *sonar_write(const struct view *view, FILE *out)
{
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<coverage version=\"1\">\n", out);
	FOR_EACH(file, view->tally->files) {
		if (!tally_file_has_known_lines(file))
			continue;
		fputs("<file", out);
		xml_write_attribute("path", file->source.name, out);
		fputs(">\n", out);
		FOR_EACH(line, file->lines)
			if (tally_line_is_known(line))
				write_line(line, out);
		fputs("</file>\n", out);
	}
	fputs("</coverage>\n", out);
	return NULL;
}
