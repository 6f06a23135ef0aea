/* Two runs, `left` and `right`, that share their callers and some work. */
#include "common.h"

KEEP void go_left(void)
{
	sink = 1; /* @left */
}

KEEP void go_right(void)
{
	sink = 2;
	sink *= 3;
}

KEEP void work(int is_left)
{
	REPEAT(3000000)
	sink += sink / 3 + 1000 / (repeat_ | 1); /* @spin */
	if (is_left)
		go_left();
	else
		go_right();
}

int main(int argc, char **argv)
{
	work(SCENARIO("left"));
	return 0;
}
