"""Random programs as those of statement_generator, with what C++ adds to the flow.

Their blocks have objects with destructors, their loops go over containers, and they throw.
"""
from harness.statement_generator import COUNT, VARIABLES, Generator

HEAD = """\
#include <string>
#include <vector>
struct Guard { unsigned k; ~Guard() { if (k & 1) note(k); } };
struct Failure { unsigned code; };
std::vector<unsigned> items = { 3, 8, 5 };
[[gnu::noinline]] bool fill(std::string &s, unsigned k) { s.assign(k & 31, 'a'); return k % 5; }
[[gnu::noinline]] void risk(unsigned k) { if (k % 7 == seed) throw Failure{ k }; }"""


class ObjectGenerator(Generator):
    SUFFIX = "cpp"
    CALL = "try {{ note({}(ask(i), i)); }} catch (...) {{ note(2); }} "

    def __init__(self, seed):
        super().__init__(seed)
        self.lines += HEAD.split("\n")

    def name(self):
        return f"v{len(self.lines)}"

    def ways_out(self, returning):
        return [returning] * 3 + ["throw Failure{ x };"]

    def guard(self, depth):
        self.add(depth, f"{COUNT}Guard {self.name()}{{ {self.value()} }};")

    def text(self, depth):
        name = self.name()
        self.add(depth, f"{COUNT}std::string {name};")
        self.add(depth, f"{COUNT}if (!fill({name}, {self.value()})) {{")
        self.jump(depth + 1)
        self.add(depth, "}")
        self.add(depth, f"{COUNT}y += {name}.size();")

    def risk(self, depth):
        self.add(depth, f"{COUNT}risk({self.pick(*VARIABLES)});")

    def attempt(self, depth):
        self.add(depth, "try {")
        self.block(depth + 1, may_jump=False)
        self.risk(depth + 1)
        for caught in self.pick(["..."], ["const Failure &"], ["int", "const Failure &"]):
            self.add(depth, f"}} catch ({caught}) {{")
            self.simple(depth + 1)
        self.add(depth, "}")

    def each(self, depth):
        self.for_statement(depth, self.name(), ": items")

    def statement(self, depth):
        own = [self.guard, self.text, self.risk] + [self.attempt, self.each] * (depth < 4)
        self.pick(*[super().statement] * 7, *own)(depth)
