/* One comparison of the code stands for several of the source. argv[1] is the number of rounds. */
#include <stdlib.h>

#define KEPT __attribute__((noinline))

volatile int sink;

KEPT int is_digit(char c)
{
	return c >= '0' && c <= '9'; /* =12 arms 7 5 2 5 */
}

KEPT int is_letter(int c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); /* =12 arms 3 9 2 1 3 7 1 2 */
}

KEPT int is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\n' || c == '\r'; /* =12 arms 2 10 0 10 1 9 0 9 */
}

KEPT int ends_line(char c)
{
	return c == '\n' || c == '\r'; /* =12 arms 1 11 0 11 */
}

KEPT int width_of(unsigned flags)
{
	switch (flags & 7) { /* =12 arms 2 4 4 1 0 1 */
	case 0:
		return 3; /* =2 */
	case 1:
		return 17; /* =4 */
	case 2:
		return 3; /* =4 */
	case 3:
		return 40; /* =1 */
	case 4:
		return 9; /* =0 */
	default:
		return 1; /* =1 */
	}
}

KEPT int ask_all(char c)
{
	return is_digit(c) + is_letter(c) + is_space(c) + ends_line(c) + width_of(c);
}

KEPT void read_text(const char *text)
{
	while (*text)
		sink += ask_all(*text++);
}

int main(int argc, char **argv)
{
	static const char *volatile text = "ab 19_Z{) *\n";
	for (long round = argc > 1 ? atol(argv[1]) : 1; round > 0; round--)
		read_text(text);
	return 0;
}
