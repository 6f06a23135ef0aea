/* Two statements on one line, of which each call runs one. */
static volatile int left, right;

/* clang-format off */
static void pick(int side)
{
	if (side) {
		left++; } else { right++; /* @shared */
	}
}
/* clang-format on */

static void mixed(void)
{
	for (int i = 0; i < 3; i++)
		pick(1);
	for (int i = 0; i < 2; i++)
		pick(0);
}

int main(void)
{
	mixed();
	for (int i = 0; i < 10; i++)
		pick(1);
	return 0;
}
