#include "report/text/dump.h"
#include "cli/input.h"
#include "profile/deep.h"

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	const char *path = input_path(arguments, 0);
	AUTO(arrfree) uint8_t *bytes = NULL;
	TRY(deep_load(path, &bytes));
	struct error *error = dump_write(bytes, arrlenu(bytes), stdout);
	return error ? error_wrap(error, "%s", path) : NULL;
}

const struct command dump_command = {
	.name = "dump",
	.operands = "[FILE]",
	.most_operands = 1,
	.summary = "Every record in the file",
	.run = run,
};
