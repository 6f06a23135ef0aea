"""Random functions that compare one value with constants, and what is true of their lines."""
from collections import Counter

from .counted_program import OPERATORS, CountedProgram
from .lines import KEPT

TYPES = {"char": (-128, 127), "unsigned char": (0, 255), "short": (-32768, 32767),
         "int": (-2**31, 2**31 - 1), "unsigned": (0, 2**32 - 1), "long": (-2**63, 2**63 - 1)}
OPPOSITES = {"==": "!=", ">=": "<", "<=": ">"}


class Runs(CountedProgram):
    PRELUDE = "volatile int sink;"

    def add_function(self, name):
        kind = self.random.choice(list(TYPES))
        least, most = TYPES[kind]
        base = self.random.choice([0, 0, 1, 2, 9, 40, 65, *[130, 190] * (most > 127)])
        constants = self.random.sample(range(base, base + self.random.choice([7, 12, 60])), 7)
        near = [constant + step for constant in constants for step in (-32, -1, 0, 0, 1, 32)]
        far = [least, most, -1, 128, 200, 256 + constants[0], 2**32 + constants[0]]
        pool = [value for value in near + far * self.random.randrange(2) if least <= value <= most]
        values = self.random.choices(pool, k=self.random.choice([2, 5, 30]))
        self.add(f"{self.random.choice(['static', KEPT])} int {name}({kind} in)")
        self.add("{")
        shift = self.random.choice([0, 0, 0, 1, -1, -48]) * (kind in ("char", "short"))
        self.add(f"  {'int' if shift else kind} v = in{f' + {shift}' * bool(shift)};")
        self.random.choice([self.add_condition, self.add_switch])(
            constants, [value + shift for value in values])
        self.add("}")
        given = ", ".join(f"{value % 2**64}ul" for value in values)
        return (f"  {{ static volatile {kind} all[] = {{ {given} }};"
                f" for (volatile int i = 0; i < {len(values)}; i++) sink += {name}(all[i]); }}")

    def choose_group(self, constant):
        end = min(constant + self.random.choice([1, 2, 5, 9]), max(constant, 126))
        return self.random.choice([[[("==", constant)]], [[(">=", constant), ("<=", end)]],
                                   [[("==", constant)], [("==", constant ^ 32)]]])

    def add_condition(self, constants, values):
        """Alternatives, each of one test or two; or the opposite of those. Each test has a line."""
        groups = [group for constant in constants[:self.random.randint(1, 6)]
                  for group in self.choose_group(constant)]
        is_negated, is_returned = (self.random.random() < 0.3 for _ in range(2))
        either, both = ("&&", "||") if is_negated else ("||", "&&")
        self.add("  return (" if is_returned else "  if (")
        total = len(values)
        for group in groups:
            left = values
            for test in group:
                name, constant = test
                held = [value for value in left if OPERATORS[name](value, constant)]
                arms = [len(held), len(left) - len(held)]
                opening = "(" if group is groups[0] else f"{either} ("
                start = opening if test is group[0] else both
                self.add(f"    {start} v {OPPOSITES[name] if is_negated else name} {constant}"
                         f"{')' * (test is group[-1])}", len(left))
                self.arms[len(self.lines)] = arms[::-1] if is_negated else arms
                left = held
            values = [value for value in values if value not in left]
        self.add("  );" if is_returned else "  )")
        if not is_returned:
            self.add("    sink++;", len(values) if is_negated else total - len(values))
            self.add("  return 0;", total)

    def add_switch(self, constants, values):
        """Some of its cases are alike, and the compiler may make one of them."""
        form = self.random.choice(["return {};", "sink += {}; break;"])
        labels = sorted(constants[:self.random.randint(3, 7)])
        seen = Counter(value if value in labels else "default" for value in values)
        self.add("  switch (v) {", len(values))
        for label in [*labels, "default"]:
            self.add("  default:" if label == "default" else f"  case {label}:")
            self.add("    " + form.format(self.random.choice([3, 5, 11, 14])), seen[label])
        self.add("  }")
        self.add("  return 0;")
