"""What the generators of comparisons share."""
import operator
import random

OPERATORS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
             ">": operator.gt, ">=": operator.ge}


class CountedProgram:
    """`counts` has the true count of a line, and `arms` those of the test on it.

    A subclass has a PRELUDE, and an `add_function` that returns the line of `main` that calls it.
    """

    def __init__(self, seed, functions=24):
        self.random = random.Random(seed)
        self.lines = self.PRELUDE.split("\n")
        self.counts, self.arms = {}, {}
        calls = [self.add_function(f"f{number}") for number in range(functions)]
        self.text = "\n".join([*self.lines, "int main(void)", "{", *calls, "}", ""])

    def add(self, text, count=None):
        self.lines.append(text)
        if count is not None:
            self.counts[len(self.lines)] = count
