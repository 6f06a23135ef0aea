#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct error *error_new(const char *format, ...)
{
	struct error *error = xcalloc(1, sizeof(*error));
	va_list args;
	va_start(args, format);
	error->message = xvasprintf(format, args);
	va_end(args);
	return error;
}

struct error *error_from_errno(const char *format, ...)
{
	int os_error = errno;
	va_list args;
	va_start(args, format);
	AUTO(free) char *subject = xvasprintf(format, args);
	va_end(args);
	struct error *error = error_new("%s: %s", subject, strerror(os_error));
	error->os_error = os_error;
	return error;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO(free) char *subject = xvasprintf(format, args);
	va_end(args);
	AUTO(free) char *reason = cause->message;
	cause->message = xasprintf("%s: %s", subject, reason);
	return cause;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}
