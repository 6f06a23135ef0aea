/* A flat image that runs at any address. Writable data would not be mapped, so there is none. */
SECTIONS
{
	.text 0 : { *(.text.first) *(.text .text.* .rodata .rodata.*) }
	.data : { *(.data .data.* .bss .bss.*) }
	ASSERT(SIZEOF(.data) == 0, "the runtime must have no writable data")
	/DISCARD/ : { *(.eh_frame .comment .note.*) }
}
