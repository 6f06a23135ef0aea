/*
 * One HTML file: page/index.html, with a part in place of each comment that names one. The data is
 * gzipped JSON in base64, so no text of the user's is ever parsed as HTML. The scripts stay
 * modules, which import each other through a map of data: URLs.
 */
#include "base/gzip.h"
#include "report/export/formats.h"
#include "report/html/html_data.h"

#include <string.h>

static const struct page_file {
	const char *name;
	const char *text;
} page_files[] = {
#include "page_files.h"
};

static void write_base64(const uint8_t *bytes, size_t size, FILE *out)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < size; at += 3) {
		uint32_t group = 0;
		for (size_t i = at; i < at + 3; i++)
			group = group << 8 | (i < size ? bytes[i] : 0);
		for (size_t i = 0; i < 4; i++)
			fputc_unlocked(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=',
				       out);
	}
}

static bool is_of_type(const struct page_file *file, const char *extension)
{
	return strcmp(strrchr(file->name, '.'), extension) == 0;
}

static void write_styles(FILE *out)
{
	fputs("<style>\n", out);
	for (size_t i = 0; i < COUNT_OF(page_files); i++)
		if (is_of_type(&page_files[i], ".css"))
			fputs(page_files[i].text, out);
	fputs("</style>", out);
}

static void write_modules(FILE *out)
{
	const char *separator = "";
	fputs("<script type=\"importmap\">{\"imports\": {", out);
	for (const struct page_file *file = page_files; file < page_files + COUNT_OF(page_files);
	     file++) {
		if (!is_of_type(file, ".js"))
			continue;
		fprintf(out, "%s\n\"page/%s\": \"data:text/javascript;base64,", separator,
			file->name);
		write_base64((const uint8_t *)file->text, strlen(file->text), out);
		fputc('"', out);
		separator = ",";
	}
	fputs("}}</script>", out);
}

/* Copies the template up to a comment, and gives what follows the comment. */
static const char *copy_until(const char *template, const char *comment, FILE *out)
{
	const char *end = strstr(template, comment);
	fwrite(template, 1, end - template, out);
	return end + strlen(comment);
}

static void write_page(const char *template, const uint8_t *data, FILE *out)
{
	template = copy_until(template, "<!-- styles -->", out);
	write_styles(out);
	template = copy_until(template, "<!-- modules -->", out);
	write_modules(out);
	template = copy_until(template, "<!-- data -->", out);
	write_base64(data, arrlenu(data), out);
	fputs(template, out);
}

struct error *html_write(const struct view *view, FILE *out)
{
	AUTO(free) char *json = NULL;
	size_t size = 0;
	FILE *stream = xopen_memstream(&json, &size);
	html_data_write(view, stream);
	if (fclose(stream) != 0)
		return error_from_errno("cannot hold the report's data");
	AUTO(arrfree) uint8_t *data = NULL;
	TRY(gzip_compress(json, size, &data));
	for (size_t i = 0; i < COUNT_OF(page_files); i++)
		if (is_of_type(&page_files[i], ".html"))
			write_page(page_files[i].text, data, out);
	return NULL;
}
