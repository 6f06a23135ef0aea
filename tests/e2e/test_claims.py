"""A select is its test's, even where it has the position of other code."""
import pytest

from harness.lines import KEPT, arms_at, recorded


@pytest.mark.parametrize("cc", ["gcc -O2", "clang -O2"])
def test_one_at_the_statement_that_it_governs(checkout, cc):
    text = f"""\
{KEPT} long width(const unsigned char *line, long size)
{{
  long columns = 0;
  for (long i = 0; line[i] != '\\t' && i < size; i++)
    if ((line[i] & 0xc0) != 0x80)
      columns++;
  return columns;
}}
int main(int argc, char **argv) {{ return width((unsigned char *)"a\\x80z\\t", 8 + argc) != 2; }}
"""
    assert arms_at(checkout, {"a.c": text}, cc, 5) == "true 2 | false 1"


@pytest.mark.parametrize("cc", ["g++ -O2", "clang++ -O2"])
def test_one_in_the_accessor_that_it_calls(checkout, cc):
    text = f"""\
#include <optional>
struct Format {{ std::optional<int> width; }} narrow{{ 2 }}, unset, result;
{KEPT} void merge(const Format &first, const Format &second)
{{
  if (first.width.has_value())
    result.width = first.width;
  else
    result.width = second.width;
}}
int main() {{ merge(narrow, unset); merge(narrow, narrow); merge(unset, narrow); }}
"""
    assert arms_at(checkout, {"a.cpp": text}, f"{cc} -std=c++17", 5) \
        in ("true 2 | false 1", "one way 2 | one way 1")


def test_one_in_a_run_whose_other_test_has_a_jump(checkout):
    source = recorded(checkout, f"""\
template <class T> void digits(const char *text, T *value)
{{
  *value = 0;
  while (*text != 0) *value = *value * 10 + *text++ - '0';
}}
template <class T> {KEPT} void parse(const char *text, T *value)
{{
  if (*text == '-') {{
    *value = -1;
    return;
  }} else if (*text == '+')
    ++text;
  digits(text, value);
}}
const char *volatile texts[] = {{ "1", "2", "-1" }};
int main() {{ int value; for (auto text : texts) parse(text, &value); return value + 1; }}
""", "g++ -O2", "a.cc")
    assert [source.lines.get(line) for line in (11, 12)] == [2, 0]
