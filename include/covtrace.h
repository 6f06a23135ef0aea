/*
 * Markers for covtrace, in C and C++. There is no library to link: each is one `nop`, and a USDT
 * note that says where it is. On targets other than x86-64 ELF they compile to nothing.
 *
 *   COVTRACE_POINT(cache_miss);   counts how often this place is reached, under that name
 *   COVTRACE_START();             with --paused, starts taking samples
 *   COVTRACE_STOP();              pauses again
 *
 * COVTRACE_TEST is a call of an empty function instead.
 *
 *   COVTRACE_TEST(row->name);     begins a test case in this thread, and ends the one before
 *   COVTRACE_TEST(NULL);          ends it
 */
#ifndef COVTRACE_H
#define COVTRACE_H

#define COVTRACE_POINT(name) COVTRACE_PROBE_("covtrace", #name)
#define COVTRACE_START() COVTRACE_PROBE_("covtrace_region", "start")
#define COVTRACE_STOP() COVTRACE_PROBE_("covtrace_region", "stop")

#if defined(__x86_64__) && defined(__LP64__) && defined(__ELF__) && defined(__GNUC__)

/*
 * The "?" puts the note in the same section group as the code, so that the linker drops it along
 * with a spare copy of an inline function. Tools find out from .stapsdt.base whether the file was
 * moved after linking; every user of USDT defines it, and the linker keeps one.
 */
#define COVTRACE_PROBE_(provider, name)                                                            \
	__asm__ __volatile__(                                                                      \
		"771: nop\n"                                                                       \
		".ifndef _.stapsdt.base\n"                                                         \
		".pushsection .stapsdt.base, \"aG\", @progbits, .stapsdt.base, comdat\n"           \
		".weak _.stapsdt.base\n"                                                           \
		".hidden _.stapsdt.base\n"                                                         \
		"_.stapsdt.base: .byte 0\n"                                                        \
		".size _.stapsdt.base, 1\n"                                                        \
		".popsection\n"                                                                    \
		".endif\n"                                                                         \
		".pushsection .note.stapsdt, \"?\", @note\n"                                       \
		".balign 4\n"                                                                      \
		".long 8, 773f - 772f, 3\n"                                                        \
		".asciz \"stapsdt\"\n"                                                             \
		"772: .quad 771b, _.stapsdt.base, 0\n"                                             \
		".asciz \"" provider "\", \"" name "\", \"\"\n"                                    \
		"773: .balign 4\n"                                                                 \
		".popsection" ::)

/* It is long enough to be patched, and the call through a pointer keeps it whole. */
#define COVTRACE_TEST(name)                                                                        \
	__extension__({                                                                            \
		void (*volatile covtrace_callee_)(const char *) = covtrace_test_mark_;             \
		covtrace_callee_(name);                                                            \
	})

/* LCOV_EXCL_START */
static __inline__ void covtrace_test_mark_(const char *name)
{
	__asm__ __volatile__("nop; nop; nop; nop; nop" : : "r"(name) : "memory");
}
/* LCOV_EXCL_STOP */

#else
#define COVTRACE_PROBE_(provider, name) ((void)0)
#define COVTRACE_TEST(name) ((void)(name))
#endif

#endif
