"""Random programs with one statement on a line, many of which never run.

They have what misleads a line table: equal tails, error paths that end alike, small functions,
conditions that need no jump, and loops with fixed bounds. Each comes in two spellings with the same
lines. One is plain, and the other prints how often each line ran.
"""
import random

HEAD = """\
#include <stdio.h>
unsigned state[8], table[64], hits[4096];
volatile unsigned seed = 1;
__attribute__((noinline)) void note(unsigned k) { state[k & 7] += k + seed; }
__attribute__((noinline)) unsigned ask(unsigned k) { return (k * 2654435761u + seed) >> 7; }
#define CHECK(c) do { if (c) { note(99); return 0; } } while (0)
#define BUMP(v) do { state[1] += v; } while (0)"""
COUNT = "@"  # Where the counting spelling counts.
COUNT_PART = "$"  # The same, as part of an expression.
VARIABLES = ["a", "b", "x", "y"]


class Generator:
    SUFFIX = "c"
    CALL = "note({}(ask(i), i)); "

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = HEAD.split("\n")
        self.functions = []
        self.loops = self.switches = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def number(self, most=9):
        return self.random.randint(1, most)

    def value(self):
        one, other = self.pick(*VARIABLES), self.pick(*VARIABLES)
        return self.pick(one, f"{one} + {self.number()}", f"{one} ^ {other} >> {self.number(3)}",
                         f"table[{one} & 63]", f"state[{self.number(7)}]", f"{self.number()}",
                         f"ask({one})")

    def test(self):
        one = self.pick(*VARIABLES, f"ask({self.pick(*VARIABLES)})", f"state[{self.number(7)}]")
        return self.pick(f"{one} & {1 << self.number(4)}", f"{one} % {self.number(4) + 1} == 0",
                         f"{one} == {self.number(9999) + 1000}", f"{one} != {self.number(9999)}",
                         f"{one} < {self.number(40)}", f"seed > {self.number()}")

    def condition(self):
        return self.pick(self.test(), self.test(), f"({self.test()}) && ({self.test()})",
                         f"({self.test()}) || ({self.test()})")

    def add(self, depth, text):
        self.lines.append("\t" * depth + text)

    def simple(self, depth):
        target = self.pick("x", "y", f"state[{self.number(7)}]", "table[x & 63]")
        choices = [f"{target} {self.pick('=', '+=', '^=')} {self.value()};"] * 3
        choices += [f"note({self.number(3)});", f"note({self.value()});", f"BUMP({self.value()});",
                    f"CHECK({self.test()});", f"y = {self.test()} ? {self.value()} : x;"]
        choices += [f"x += {name}({self.value()}, b);" for name in self.functions[-2:]
                    if not self.loops]
        self.add(depth, COUNT + self.pick(*choices))

    def ways_out(self, returning):
        return [returning] * 2 + ["goto fail;"]

    def jump(self, depth):
        choices = self.ways_out(f"return {self.pick('0', '1', 'x')};")
        choices += ["break;"] * 2 * bool(self.loops or self.switches) + ["continue;"] * self.loops
        self.add(depth, COUNT + self.pick(*choices))

    def block(self, depth, may_jump=True):
        for _ in range(self.number(2)):
            self.statement(depth)
        if may_jump and self.random.random() < 0.35:
            self.jump(depth)

    def choice(self, depth):
        self.add(depth, f"{COUNT}if ({self.condition()}) {{")
        self.block(depth + 1)
        if self.random.random() < 0.4:
            self.add(depth, "} else {")
            self.block(depth + 1, may_jump=False)
        self.add(depth, "}")

    def loop(self, depth):
        i = f"i{depth}"
        bound = self.pick(f"{self.number(5)}", "(a & 7)", "(b & 3) + 1", "(seed & 6)")
        self.for_statement(depth, i, f"= 0; {i} < {bound}; {i}++")

    def for_statement(self, depth, variable, rest):
        self.add(depth, f"{COUNT}for (unsigned {variable} {rest}) {{")
        self.loops += 1
        self.add(depth + 1, f"{COUNT}x += {variable};")
        self.block(depth + 1, may_jump=False)
        self.loops -= 1
        self.add(depth, "}")

    def switch(self, depth):
        self.add(depth, f"{COUNT}switch ({self.pick(*VARIABLES)} % {self.number(8) + 2}) {{")
        self.switches += 1
        step = self.pick(1, 1, 2)
        for label in [f"case {step * k}" for k in range(self.number(5) + 1)] + ["default"]:
            self.add(depth, label + ":")
            self.simple(depth + 1)
            self.add(depth + 1, COUNT + self.pick("break;", "break;", "break;", "return y;"))
        self.switches -= 1
        self.add(depth, "}")

    def statement(self, depth):
        nested = [self.choice] * 4 + [self.loop, self.switch] if depth < 4 else []
        self.pick(*[self.simple] * (4 + 2 * depth), *nested)(depth)

    def function(self):
        name = f"f{len(self.functions)}"
        kind = self.pick("static", "static inline", "", "__attribute__((noinline))")
        self.add(0, f"{kind} unsigned {name}(unsigned a, unsigned b)")
        self.add(0, "{")
        self.add(1, f"{COUNT}unsigned x = a, y = b + {len(self.functions)};")
        start = len(self.lines)
        for _ in range(self.number(5)):
            self.statement(1)
        self.add(1, f"{COUNT}return x + y;")
        if any("goto" in line for line in self.lines[start:]):
            self.add(0, "fail:")
            self.add(1, f"{COUNT}note(1);")
            self.add(1, f"{COUNT}return 0;")
        self.add(0, "}")
        self.functions.append(name)


def spell(line, counting, counting_part):
    return line.replace(COUNT, counting).replace(COUNT_PART, counting_part) + "\n"


def generate_statements(seed, language=Generator, functions=12):
    """Returns the plain spelling, and the one that prints a line's number and count in each row."""
    generator = language(seed)
    for _ in range(functions):
        generator.function()
    calls = "".join(generator.CALL.format(name) for name in generator.functions
                    if generator.pick(0, 1, 1))
    main = f"int main(void) {{ for (unsigned i = 0; i < 6; i++) {{ {calls}}} "
    lines = list(enumerate(generator.lines, 1))
    prints = "".join(f'printf("{n} %u\\n", hits[{n}]);' for n, line in lines
                     if COUNT in line or COUNT_PART in line)
    return ("".join(spell(line, "", "") for _, line in lines) + main + "}\n",
            "".join(spell(line, f"hits[{n}]++; ", f"hits[{n}]++, ") for n, line in lines)
            + main + prints + "}\n")
