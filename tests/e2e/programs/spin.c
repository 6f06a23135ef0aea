/* Runs one line as often as its argument says. */
#include "common.h"

int main(int argc, char **argv)
{
	REPEAT(atol(argv[1]))
	{
		sink = 1; /* @body */
	}
	return 0;
}
