/* As in x264: once the file is stripped, the code after an exported label has no name of its own.
 */
#include <stdio.h>

long exported(long number);
long hidden(long number);

__asm__(".text\n"
	".globl exported\n"
	"exported:\n"
	"	test %rdi, %rdi\n"
	"	jz 1f\n"
	"	lea 1(%rdi), %rax\n"
	"	ret\n"
	"1:	mov $100, %eax\n"
	"	ret\n"
	".globl hidden\n"
	".hidden hidden\n"
	"hidden:\n"
	"	mov %rdi, -8(%rsp)\n"
	"	mov -8(%rsp), %rax\n"
	"	ret\n");

int main(void)
{
	for (long number = 0; number < 3; number++)
		printf("%ld\n", exported(number) + hidden(number));
	return 0;
}
