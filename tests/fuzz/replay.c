/* In place of libFuzzer, for any compiler: runs a target once on each file that is named. */
#include "exercise.h"

#include "base/file.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		AUTO(arrfree) uint8_t *bytes = NULL;
		AUTO(error_free) struct error *error = file_load(argv[i], "", &bytes);
		if (error) {
			fprintf(stderr, "%s\n", error->message);
			return 1;
		}
		LLVMFuzzerTestOneInput(bytes, arrlenu(bytes));
	}
	return 0;
}
