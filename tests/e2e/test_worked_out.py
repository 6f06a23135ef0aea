"""A function whose result the compiler has worked out, as for a test's constants, is not missed."""
import pytest

from harness.lines import IN_C, IN_CPLUSPLUS, KEPT, counts, recorded


@IN_C
def test_an_argument_of_a_call_of_the_library_has_run(checkout, cc):
    source = recorded(checkout, """\
double mean(double a, double b) { return (a + b) / 2; }
double unused(double a, double b) { return a * b; }
#include <stdio.h>
int main(void) { printf("%f", mean(1, 2)); }
""", cc)
    assert counts(source, 1, 2) == [1, 0]


@pytest.mark.parametrize("cc", ["gcc -O2", "clang -O2"])
def test_a_function_that_a_library_calls_through_its_table_is_counted_once(checkout, cc):
    checkout.write({"part.c": f"""\
{KEPT} int square(int k) {{ return k * k; }}
int area(int k) {{ return square(k) + 1; }}
""", "a.c": "int area(int);\nint main(int argc, char **argv) { return area(argc) - 2; }\n"})
    checkout.record(f"{cc} -g -shared -fPIC part.c -o libpart.so && "
                    f"{cc} -g a.c -L. -lpart -Wl,-rpath,'$ORIGIN' -o program")
    assert checkout.sources()["part.c"].lines[1] == 1


@IN_C
def test_no_way_through_a_function_that_assertions_check_is_missed(checkout, cc):
    source = recorded(checkout, """\
#include <assert.h>
#include <stdlib.h>
volatile int in = 1;
int factorial(int n)
{
  if (n > 20)
    abort();
  if (n == 0)
    return 1;
  int product = 1;
  while (n > 1)
    product *= n--;
  return product;
}
int unused(void) { return factorial(in) + factorial(in + 1); }
int main(void)
{
  assert(factorial(4) == 24);
  assert(in);
}
""", cc)
    assert [source.lines.get(line, count) for line, count in ((10, 1), (12, 3))] == [1, 3]
    assert not source.lines.get(9) and source.lines[15] == 0


@IN_CPLUSPLUS
def test_an_overload_that_was_worked_out_is_not_missed(checkout, cc):
    source = recorded(checkout, """\
int bits(unsigned word) {
  int count = 0;
  for (; word; word >>= 1)
    count += word & 1;
  return count;
}
int bits(const char *text) {
  int count = 0;
  for (; *text; text++)
    count += *text == '1';
  return count;
}
volatile int in;
int main() { in = bits(5u); }
""", cc, "a.cpp")
    assert (source.lines.get(4, 3), source.lines.get(10, 0)) == (3, 0)


@pytest.mark.parametrize("cc", ["gcc -O2", "clang -O2"])
def test_arms_that_became_arithmetic_are_no_false_hit(checkout, cc):
    source = recorded(checkout, f"""\
char digits[40];
{KEPT} void spell(int number)
{{
  int count = 0;
  do {{
    _Bool bit = number & 1;
    if (bit)
      digits[count++] = '1';
    else
      digits[count++] = '0';
    number >>= 1;
  }} while (number > 0);
}}
int main(int argc, char **argv) {{ spell(argc + 6); }}
""", cc)
    assert (source.lines.get(8, 3), source.lines.get(10, 0)) == (3, 0)


def test_the_first_statements_of_a_part_that_gcc_split_off_have_run(checkout):
    source = recorded(checkout, """\
#include <assert.h>
unsigned long divisors(unsigned long number)
{
  if (number == 0 || number == 1)
    return 0;
  unsigned long sum = 0;
  for (unsigned long i = 1; i <= number / 2; i++) {
    if (number % i == 0)
      sum += i;
  }
  return sum;
}
int main(void)
{
  assert(divisors(100) == 117);
  assert(divisors(150) == 222);
  assert(divisors(97) == 1);
}
""", "gcc -O2")
    assert source.lines[6] == 3


@IN_CPLUSPLUS
def test_an_empty_destructor_of_a_base_is_not_missed(checkout, cc):
    source = recorded(checkout, f"""\
struct Stream {{
  virtual ~Stream() {{}}
  virtual int read() {{ return 0; }}
}};
struct File : Stream {{ int read() override {{ return 1; }} }};
{KEPT} Stream *open(bool is_file) {{ return is_file ? new File : new Stream; }}
int main(int argc, char **) {{ delete open(argc); }}
""", cc, "a.cpp")
    assert source.lines.get(2, 1) == 1


@pytest.mark.parametrize("cc", ["g++ -O2", "clang++ -O2"])
def test_a_member_that_wraps_its_namesake_in_the_library_is_missed(checkout, cc):
    source = recorded(checkout, """\
#include <vector>
struct Rows { std::vector<int> *all; int kind; unsigned long max_size() const; };
unsigned long Rows::max_size() const {
  switch (kind) {
  case 1: return all->max_size();
  default: return 0;
  }
}
std::vector<int> numbers;
volatile unsigned long in;
int main() { in = numbers.max_size(); }
""", cc, "a.cpp")
    assert counts(source, 4, 5) == [0, 0]
