#include "report/export/xml.h"

#include "base/text.h"

#include <string.h>

void xml_write_text(const char *text, FILE *out)
{
	AUTO(free) char *printable = text_printable(text);
	for (const char *at = printable; *at; at++)
		fprintf(out, strchr("<>&\"", *at) ? "&#%d;" : "%c", *at);
}

void xml_write_attribute(const char *name, const char *value, FILE *out)
{
	fprintf(out, " %s=\"", name);
	xml_write_text(value, out);
	fputc('"', out);
}
