"""Random conditions about several values, and what is true of their lines."""
from types import SimpleNamespace

from .counted_program import OPERATORS, CountedProgram

NUMBERS = ["a", "b", "c", "p->x", "p->y"]


def value_of(name, given):
    return getattr(given, name.removeprefix("p->"))


class Conditions(CountedProgram):
    PRELUDE = """\
#include <stdbool.h>
struct item { int x, y; unsigned flags; bool on, off; };
volatile int sink;
__attribute__((noinline)) void act(int n) { sink += n; }
__attribute__((noinline)) int is_odd(int n) { sink++; return n & 1; }
static bool is_small(int n) { return n < 3; }"""

    def choose_input(self):
        numbers = {name: self.random.randrange(8) for name in ("a", "b", "c", "x", "y", "flags")}
        return SimpleNamespace(**numbers, on=self.random.randrange(2), off=self.random.randrange(2))

    def add_function(self, name):
        inputs = [self.choose_input() for _ in range(self.random.choice([2, 4, 20]))]
        self.add(f"{self.random.choice(['static', '__attribute__((noinline))'])} "
                 f"int {name}(int a, int b, int c, const struct item *p)")
        self.add("{")
        self.add("  int result = sink;", len(inputs))
        left = inputs
        for _ in range(self.random.randint(1, 3)):
            left = self.add_if(left)
        self.add("  return result;", len(left))
        self.add("}")
        rows = ", ".join(f"{{ {one.a}, {one.b}, {one.c}, {{ {one.x}, {one.y}, {one.flags}, "
                         f"{one.on}, {one.off} }} }}" for one in inputs)
        return (f"  {{ static struct {{ int a, b, c; struct item item; }} all[] = {{ {rows} }},"
                f" *volatile at; for (at = all; at < all + {len(inputs)}; at++)"
                f" sink += {name}(at->a, at->b, at->c, &at->item); }}")

    def add_if(self, inputs):
        """Returns the inputs that go on after it."""
        self.add("  if (")
        held, failed = self.add_condition(inputs, self.random.choice([0, 1, 1, 2]), "", "")
        self.add("  )")
        number = len(self.lines)
        form = self.random.choice(["act({});", "result += {};", "sink = {};", "return {};"])
        self.add("    " + form.format(number), len(held))
        if form.startswith("return"):
            return failed
        if self.random.random() < 0.3:
            self.add("  else")
            self.add("    " + form.format(number + 100), len(failed))
        return inputs

    def add_condition(self, inputs, depth, before, after):
        """Each test has a line. Returns the inputs for which it holds, and the others."""
        if not depth:
            text, holds = self.choose_test()
            ways = [[one for one in inputs if bool(holds(one)) == way] for way in (True, False)]
            self.add(f"    {before}{text}{after}", len(inputs))
            self.arms[len(self.lines)] = [len(way) for way in ways]
            return ways
        connective, count = self.random.choice(["&&", "||"]), self.random.randint(2, 3)
        settled = []
        for index in range(count):
            held, failed = self.add_condition(
                inputs, self.random.randrange(depth), f"{connective} " if index else before + "(",
                ")" + after if index + 1 == count else "")
            inputs, done = (held, failed) if connective == "&&" else (failed, held)
            settled += done
        return (inputs, settled) if connective == "&&" else (settled, inputs)

    def choose_test(self):
        name, other = self.random.sample(NUMBERS, 2)
        relation, constant = self.random.choice(list(OPERATORS)), self.random.randrange(1, 7)
        flag, bit = self.random.choice(["on", "off"]), self.random.choice([1, 2, 4])
        return self.random.choice([
            (f"{name} {relation} {constant}",
             lambda one: OPERATORS[relation](value_of(name, one), constant)),
            (f"{name} {relation} {other}",
             lambda one: OPERATORS[relation](value_of(name, one), value_of(other, one))),
            (name, lambda one: value_of(name, one)),
            (f"!{name}", lambda one: not value_of(name, one)),
            (f"p->{flag}", lambda one: getattr(one, flag)),
            (f"!p->{flag}", lambda one: not getattr(one, flag)),
            (f"p->flags & {bit}", lambda one: one.flags & bit),
            (f"is_odd({name})", lambda one: value_of(name, one) & 1),
            (f"is_small({name})", lambda one: value_of(name, one) < 3),
        ])
