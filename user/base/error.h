/* Errors are values: NULL is success. Each is one line with the subject, cause and remedy. */
#pragma once

#include "base/alloc.h"

struct error {
	char *message;
	int os_error; /* The errno behind it, or 0. */
};

struct error *error_new(const char *format, ...)
	__attribute__((format(printf, 1, 2), returns_nonnull));
/* Appends ": " and the text of errno. */
struct error *error_from_errno(const char *format, ...)
	__attribute__((format(printf, 1, 2), returns_nonnull));
/* Puts the text and ": " in front of the cause, which it takes over. */
struct error *error_wrap(struct error *cause, const char *format, ...)
	__attribute__((format(printf, 2, 3), returns_nonnull));
void error_free(struct error *error); /* NULL is fine. */
DEFINE_AUTO(error_free, struct error *)

#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *tried_ = (call);                                                     \
		if (tried_)                                                                        \
			return tried_;                                                             \
	} while (0)
