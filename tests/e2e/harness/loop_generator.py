"""Random programs as those of statement_generator, of the loops that scanners and tables have."""
from harness.statement_generator import COUNT, COUNT_PART, Generator

HEAD = """\
unsigned char text[64] = "  if (a1 <= 25.5) { b = c; } // end", out[64];
struct link { struct link *next; unsigned key, size; } links[4] = {
\t{ links + 1, 3 }, { links + 2, 8, 1 }, { links + 3, 5, 2 }, { 0, 1, 3 } };
static inline int is_digit(int c) { return c >= '0' && c <= '9'; }
static inline int is_space(int c) { return c == ' ' || c == '\\n'; }
static inline unsigned mix(unsigned k) { return (k + 1) * 257 >> 3; }"""


class LoopGenerator(Generator):
    def __init__(self, seed):
        super().__init__(seed)
        self.lines += HEAD.split("\n")
        self.counters = []

    def ways_out(self, returning):
        return [returning]

    def value(self):
        counter = self.pick("a", *self.counters)
        return self.pick(counter, f"text[{counter} & 31]", f"mix({counter})", f"x * {counter}",
                         f"table[{counter} & 63] + y", f"{self.number()}")

    def simple(self, depth):
        index = self.pick("x", *self.counters)
        self.add(depth, COUNT + self.pick(
            f"x += {self.value()};", f"y ^= {self.value()};", f"note({self.value()});",
            f"out[{index} & 63] = {self.value()};", f"table[{index} & 63] += {self.value()};"))

    def body(self, depth, heading, counter, ending="}"):
        self.add(depth, heading + " {")
        self.loops += 1
        self.counters.append(counter)
        for _ in range(self.pick(1, 1, 2, 3)):
            self.statement(depth + 1)
        self.counters.pop()
        self.loops -= 1
        self.add(depth, ending)

    def loop(self, depth):
        i, bound = f"i{depth}", self.pick("(a & 7)", "b", "seed + 2", f"{self.number(6)}")
        self.body(depth, self.pick(f"for (unsigned {i} = 0; {COUNT_PART}{i} < {bound}; {i}++)",
                                   f"for (int {i} = {bound}; {COUNT_PART}{i} > 0; {i}--)"), i)

    def walk(self, depth):
        at = f"at{depth}"
        self.body(depth, f"for (struct link *{at} = links + (a & 3); {COUNT_PART}{at}; "
                         f"{at} = {at}->next)", f"{at}->key")

    def countdown(self, depth):
        left = f"left{len(self.lines)}"
        self.add(depth, f"{COUNT}int {left} = a & 3;")
        self.body(depth, *self.pick((f"while ({COUNT_PART}{left}-- > 0)", left),
                                    ("do", left, f"}} while ({COUNT_PART}--{left} > 0);")))

    def scan(self, depth):
        p = f"p{len(self.lines)}"
        self.add(depth, f"{COUNT}const unsigned char *{p} = text + ({self.pick('a', 'x')} & 31);")
        for _ in range(self.number(2)):
            if self.pick(0, 0, 1):
                self.add(depth, f"{COUNT}{p}++;")
            test = self.pick(f"*{p} == ' '", f"is_digit(*{p})", f"is_space(*{p})",
                             f"*{p} && *{p} != ';'", f"{p} < text + 30 && !is_space(*{p})")
            self.add(depth, f"while ({COUNT_PART}{test})")
            step = self.pick(f"{p}++;", f"{p}++;", f"x = x * 10 + *{p}++;")
            self.add(depth + 1, COUNT_PART + step)
        self.add(depth, f"{COUNT}y += {p} - text;")

    def statement(self, depth):
        nested = [self.loop] * 3 + [self.walk, self.countdown, self.scan] + [self.choice] * 2
        self.pick(*[self.simple] * (2 * depth), *nested * (depth < 4))(depth)
