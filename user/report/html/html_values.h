/* How the page's data spells indices and the user's text. */
#pragma once

#include "base/array.h"
#include "base/json.h"
#include "base/text.h"

/* The page takes -1 for no index. */
static inline void write_index(struct json *json, const char *name, uint32_t index)
{
	json_signed(json, name, index == NO_INDEX ? -1 : (int64_t)index);
}

static inline void write_text(struct json *json, const char *name, const char *text)
{
	AUTO(free) char *printable = text_printable(text ?: "");
	json_string(json, name, printable);
}

static inline void write_texts(struct json *json, const char *name, const char *const *texts)
{
	json_begin_array(json, name);
	FOR_EACH(text, texts)
		write_text(json, NULL, *text);
	json_end_array(json);
}
