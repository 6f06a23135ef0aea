#include "report/stack.h"
#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* One write, so that the records of runs that end together do not mix. */
static struct error *append_record(const struct profile *profile, const char *path)
{
	AUTO(free) char *record = NULL;
	size_t size = 0;
	FILE *stream = xopen_memstream(&record, &size);
	stack_write_record(profile, stream);
	fclose(stream);
	AUTO(close)
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
	if (fd < 0 && errno == ELOOP)
		return error_new("%s is a symbolic link; name the file itself", path);
	for (size_t done = 0; done < size;) {
		ssize_t written = fd < 0 ? -1 : write(fd, record + done, size - done);
		if (written <= 0)
			return error_from_errno("cannot append to %s", path);
		done += written;
	}
	return NULL;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(input_read(arguments, 0, NEEDS_CONTEXTS, &profile));
	input_say_warnings(profile);
	if (arguments->output)
		TRY(append_record(profile, arguments->output));
	stack_write(&(struct view){ .profile = profile, .options = &arguments->sources },
		    arguments->limit, stdout);
	return NULL;
}

static const struct command_option options[] = {
	{ 0, "append", "TO", OPTION_TEXT, ARGUMENT(output),
	  "add the totals to this file, as a line of JSON" },
	{ 'n', "limit", "N", OPTION_NUMBER, ARGUMENT(limit),
	  "show N functions and N cycles (20); 0 shows all" },
	{ 0 },
};

const struct command stack_command = {
	.name = "stack",
	.operands = "[FILE]",
	.most_operands = 1,
	.summary = "Stack frames and recursion depth",
	.options = options,
	.groups = SELECTION_OPTIONS | PATH_OPTIONS,
	.default_limit = 20,
	.run = run,
};
