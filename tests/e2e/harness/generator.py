"""Random C programs that print their own counts of calls and markers, as lines of `NAME COUNT`."""
import random

FUNCTIONS = 8
LABELS = 3
DEPTH = 3

PROLOGUE = """\
#include "common.h"
#include "covtrace.h"
#include <setjmp.h>

static unsigned state = 1;
static long fuel; /* Every call and every jump backwards burns some, so the program ends. */
static jmp_buf *handler;
#define RANDOM(n) ((state = state * 1664525 + 1013904223) / 65536 % (n))
"""


class _Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.markers = 0
        self.function = 0
        self.unplaced_labels = []

    def marker(self, depth):
        self.markers += 1
        return f"hits[{self.markers - 1}]++; COVTRACE_POINT(m{self.markers - 1});"

    def arithmetic(self, depth):
        return f"x = x {self.random.choice('+*^')} ({self.random.randrange(1, 99)} + state);"

    def callee(self):
        """Any other function, or through a pointer any function at all."""
        others = [f"f{n}" for n in range(FUNCTIONS) if n != self.function]
        return self.random.choice(others + [f"functions[RANDOM({FUNCTIONS})]"] * 3)

    def call(self, depth):
        return f"x += {self.callee()}(x); state ^= x & 1;"

    def recursion(self, depth):
        return f"if (!RANDOM(3)) {{ x += f{self.function}(x); state ^= x & 2; }}"

    def leave(self, depth):
        return "if (!RANDOM(4)) " + self.random.choice(
            ["return x;", f"return {self.callee()}(x);", "{ if (handler) longjmp(*handler, 1); }"])

    def catch(self, depth):
        return ("{ jmp_buf here, *volatile outer = handler;\n"
                f"if (!setjmp(here)) {{ handler = &here; state += {self.callee()}(x); }}\n"
                "handler = outer; x = state; }")

    def goto(self, depth):
        target = self.random.choice([f"l{self.random.randrange(LABELS)}"] * 3
                                    + [f"*labels[RANDOM({LABELS})]"])
        return f"if (!RANDOM(3) && --fuel > 0) goto {target};"

    def label(self, depth):
        return f"l{self.unplaced_labels.pop()}: ;" if self.unplaced_labels else ";"

    def branch(self, depth):
        condition = self.random.choice(["RANDOM(2)", "x & 4", "x % 3 && RANDOM(2)", "x == 7"])
        return f"if ({condition}) {self.block(depth + 1)} else {self.block(depth + 1)}"

    def loop(self, depth):
        rounds = self.random.randrange(6)
        return self.random.choice([
            f"for (i{depth} = 0; i{depth} < {rounds} && --fuel > 0; i{depth}++) BODY",
            "do BODY while (RANDOM(2) && --fuel > 0);",
        ]).replace("BODY", self.block(depth + 1))

    def switch(self, depth):
        count = self.random.randrange(2, 9)
        cases = [f"case {n}: {self.block(DEPTH)} {self.random.choice(['break;', 'break;', ''])}"
                 for n in range(count)]
        return f"switch (RANDOM({count + 1})) {{\n" + "\n".join(cases) + "\n}"

    def block(self, depth):
        kinds = [self.marker, self.marker, self.arithmetic, self.arithmetic, self.call,
                 self.recursion, self.leave, self.goto, self.label]
        if depth < DEPTH:
            kinds += [self.branch, self.branch, self.loop, self.loop, self.switch]
        if self.function % 3 == 0:  # Compilers optimise a caller of setjmp less.
            kinds.append(self.catch)
        count = self.random.randint(1, 3) if depth else 6
        return "{\n" + "\n".join(self.random.choice(kinds)(depth) for _ in range(count)) + "\n}"

    def define(self, function):
        self.function, self.unplaced_labels = function, list(range(LABELS))
        body = self.block(0)
        addresses = ", ".join(f"&&l{n}" for n in range(LABELS))
        return (f"KEEP unsigned f{function}(unsigned x)\n{{\n"
                + (f"static void *const labels[] = {{ {addresses} }};\n" * ("*labels" in body))
                + f"int {', '.join(f'i{depth} = 0' for depth in range(DEPTH))};\n"
                + f"calls[{function}]++;\nif (--fuel < 0) return x;\n{body}\n"
                + "".join(f"l{n}: " for n in self.unplaced_labels) + "return x;\n}\n")


def generate(seed):
    program = _Program(seed)
    definitions = "\n".join(program.define(n) for n in range(FUNCTIONS))
    names = [f"f{n}" for n in range(FUNCTIONS)]
    return f"""{PROLOGUE}
static long calls[{FUNCTIONS}], hits[{program.markers + 1}];
unsigned {", ".join(f"{name}(unsigned)" for name in names)};
static unsigned (*volatile functions[])(unsigned) = {{ {", ".join(names)} }};

{definitions}
int main(void)
{{
for (int i = 0; i < 64; i++) {{ fuel = 60; state += functions[i % {FUNCTIONS}](i); }}
for (int i = 0; i < {FUNCTIONS}; i++) printf("f%d %ld\\n", i, calls[i]);
for (int i = 0; i < {program.markers}; i++) printf("m%d %ld\\n", i, hits[i]);
return 0;
}}
"""
