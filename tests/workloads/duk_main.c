/* Run a JavaScript file under Duktape: duk SCRIPT SCALE. Prints the script's value. */
#include "duktape.h"
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	static char src[1 << 16];
	FILE *f = argc == 3 ? fopen(argv[1], "r") : NULL;

	if (!f) {
		fprintf(stderr, "usage: %s SCRIPT SCALE\n", argv[0]);
		return 2;
	}
	size_t len = fread(src, 1, sizeof src, f);
	fclose(f);

	duk_context *ctx = duk_create_heap_default();
	duk_push_int(ctx, atoi(argv[2]));
	duk_put_global_string(ctx, "SCALE");
	int failed = duk_peval_lstring(ctx, src, len) != 0;
	printf("%s %s\n", failed ? "error" : "checksum", duk_safe_to_string(ctx, -1));
	duk_destroy_heap(ctx);
	return failed;
}
