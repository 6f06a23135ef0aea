/* Tail calls that no compiler can be relied on to emit. */
#include "function.inc"

function direct
	jmp leaf
end direct

function conditional
	test %edi, %edi
	jnz leaf
	jmp other
end conditional

function indirect
	jmp *%rdi
end indirect

function falls_off
	nop
end falls_off

function fallen_into
	ret
end fallen_into
