"""Code that several statements or functions share, or that a statement has lost to another."""
import pytest

from harness.lines import KEPT, OPTIMISED, arms_of, assert_right_or_open, exported, recorded, truths

CHECKS = f"""\
volatile int in;
int state[4];
{KEPT} int red(int k) {{ return in != k + 1; }}
{KEPT} int green(int k) {{ return in != k + 2; }}
{KEPT} int blue(int k) {{ return in != k + 3; }}
{KEPT} int paint(const char *text)
{{
  for (; *text; text++) {{
    switch (*text) {{
    case 'r':
      if (!red(1))
        return -1;
      state[0] += in;
      break;
    case 'g':
      if (!green(2))
        return -1;
      state[0] += in;
      break;
    case 'b':
      if (!blue(3))
        return -1;
      state[0] += in;
      break;
    }}
  }}
  return 0;
}}
int main(void) {{ return paint("rggbbb"); }}
"""


@pytest.mark.parametrize("flags", ["-O2", "-Os"])
def test_checks_that_share_one_jump_are_counted_apart(checkout, flags):
    source = recorded(checkout, CHECKS, f"gcc {flags}")
    assert [source.lines.get(line) for line in (12, 17, 22, 23)] == [0, 0, 0, 3]
    assert (source.lines.get(13, 1), source.lines.get(18, 2)) == (1, 2)
    assert [arms_of(source, line) for line in (11, 16, 21)] == [["0", "1"], ["0", "2"], ["0", "3"]]


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_the_ways_out_of_a_block_stay_apart_at_its_destructors(checkout, cc):
    source = recorded(checkout, """\
int open;
struct Guard { Guard() { open++; } ~Guard() { open--; } };
int search(int wanted, int last)
{
  for (int i = 0; i < 9; i++) {
    Guard guard;
    if (i == wanted)
      return 1;
    if (i == last)
      break;
    if (i == last + 1)
      break;
    open += 0;
  }
  return 0;
}
int main() { return search(2, 7) + search(8, 3) + search(8, -1) + search(9, 9) - 1; }
""", cc, "a.cpp")
    assert [source.lines[line] for line in (5, 8, 13, 15)] == [3 + 4 + 1 + 10, 1, 2 + 3 + 9, 3]


def test_a_jump_that_is_a_tail_call_takes_the_arm_with_the_call(checkout):
    source = recorded(checkout, f"""\
volatile long in;
{KEPT} long measure(char *text) {{ return *text + in; }}
{KEPT} long length(char *text)
{{
  if (!text)
    return 0;
  return measure(text);
}}
char *volatile empty = "";
int main(void) {{ return length(empty); }}
""", "clang -Os")
    assert (source.lines.get(6, 0), source.lines[7]) == (0, 1)


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_rotated_loop_has_its_first_round(checkout, cc):
    source = recorded(checkout, f"""\
{KEPT} int hashes(const char *text, int at)
{{
  int level = 0;
  while (text[at] == '#') {{
    level++;
    at++;
  }}
  return level;
}}
const char *volatile text = "###a";
int main(void) {{ return hashes(text, 0) - 3; }}
""", f"{cc} -O2")
    assert [source.lines[line] for line in (4, 5, 6)] == [4, 3, 3]


def test_a_call_of_folded_code_leaves_open_only_what_it_names(checkout):
    source = recorded(checkout, """\
struct Base { virtual int *first() = 0; virtual int *second() = 0; virtual int *third() = 0; };
struct Empty : Base {
  int *first() override { return nullptr; }
  int *second() override { return nullptr; }
  int *third() override { return nullptr; }
};
Base *volatile base = new Empty;
int main() { return base->second() != nullptr; }
""", "g++ -O2 -flto", "a.cpp")
    assert [source.lines.get(line) for line in (3, 4, 5)].count(0) >= 1
    assert (source.lines.get(3, 0), source.lines.get(4, 1), source.lines.get(5, 0)) == (0, 1, 0)


def test_a_part_that_gcc_folded_is_not_credited_to_the_other_class(checkout):
    text = "#include <stdexcept>\nvolatile int in;\n" + "".join(f"""\
struct {name} {{
  int pad[{size}] = {{}};
  bool failed = false, throws = in == 0;
  bool fail(const std::runtime_error &error) {{
    failed = true;
    if (throws)
      throw error;
    return false;
  }}
}};
{KEPT} bool use({name} &a, const std::runtime_error &e) {{ return in ? a.fail(e) : !a.fail(e); }}
""" for name, size in (("Left", 1), ("Right", 2)))
    for name, ran, other in (("Left", 9, 20), ("Right", 20, 9)):
        source = recorded(checkout, text + f"""\
int main() {{ {name} a; try {{ use(a, std::runtime_error("")); }} catch (...) {{}} }}
""", "g++ -O2", "a.cpp")
        assert (source.lines.get(ran, 1), source.lines.get(other, 0)) == (1, 0)


def test_an_overload_that_vanished_from_its_namesake_is_not_missed(checkout):
    source = recorded(checkout, f"""\
#include <string.h>
inline int width() {{ return 0; }}
template <class... Rest> inline int width(const char *text, Rest... rest)
{{
  return strlen(text) + width(rest...);
}}
const char *volatile empty = "";
{KEPT} int both() {{ return width(empty, empty); }}
int main() {{ return both(); }}
""", "g++ -O2", "a.cpp")
    assert source.lines.get(2, 1) == 1


@pytest.mark.parametrize("cc, flags", OPTIMISED)
def test_a_way_that_is_only_the_least_bad_is_no_hit(build, record_auto, covtrace, cc, flags):
    lines = exported(covtrace, record_auto(build("lines/alike.c", cc=cc, flags=flags))).lines
    counts = truths("alike.c")[0]
    assert {line: count > 0 for line, count in counts.items() if line in lines} == {
        line: lines[line] > 0 for line in counts if line in lines}
    assert sum(line in lines for line in counts) >= len(counts) / 2


def test_a_test_that_joined_that_of_an_inlined_function_does_not_reach_it(checkout):
    source = recorded(checkout, f"""\
struct log {{ long end, cuts; }} log;
static void cut(struct log *log, long size)
{{
  if (size < log->end)
    log->cuts += log->end - size, log->end = size;
}}
{KEPT} void append(struct log *log, long at)
{{
  if (at != log->end)
    cut(log, at);
  log->end++;
}}
volatile long in;
int main(void) {{ append(&log, in); }}
""", "gcc -O2 -fno-builtin")
    assert [source.lines.get(line, 0) for line in (2, 4, 5, 10)] == [0, 0, 0, 0]
    assert source.lines[11] == 1


def test_a_body_that_was_worked_out_ahead_of_its_test_has_not_run(checkout):
    source = recorded(checkout, f"""\
{KEPT} unsigned room_for(unsigned count)
{{
  unsigned room = 4;
  while (room < count)
    room *= 2;
  return room;
}}
volatile unsigned in = 3;
int main(void) {{ return room_for(in) - 4; }}
""", "clang -O2")
    assert (source.lines.get(5, 0), source.lines[6]) == (0, 1)


def test_the_body_of_an_unrolled_loop_is_not_missed(checkout):
    source = recorded(checkout, f"""\
static void stir(unsigned long *state)
{{
  state[0] ^= state[1] << 17;
  state[1] ^= state[0] >> 5;
}}
{KEPT} void seed(unsigned long *state, unsigned long first)
{{
  state[0] = first;
  state[1] = 255;
  for (int i = 0; i < 8; i++)
    stir(state);
}}
unsigned long state[2];
int main(int argc, char **argv) {{ seed(state, argc); }}
""", "clang -O2")
    assert [source.lines.get(line, 8) for line in (3, 4, 11)] == [8, 8, 8]
    assert source.lines[8] == 1


def test_instructions_out_of_order_are_no_second_round(checkout):
    source = recorded(checkout, f"""\
{KEPT} void filter(float *x, int count, const float *k)
{{
  float k0 = k[0], k1 = k[1], k2 = k[2], k3 = k[3], k4 = k[4];
  float m0 = 0, m1 = 0, m2 = 0, m3 = 0, m4 = 0;
  for (int i = 0; i < count; i++) {{
    float sum = x[i];
    sum += k0 * m0;
    sum += k1 * m1;
    sum += k2 * m2;
    sum += k3 * m3;
    sum += k4 * m4;
    m4 = m3, m3 = m2, m2 = m1, m1 = m0, m0 = x[i];
    x[i] = sum;
  }}
}}
float x[9], k[5];
volatile int in = 9;
int main(void) {{ filter(x, in, k); }}
""", "clang -Os")
    assert [source.lines[line] for line in (5, 6, 9, 13)] == [10, 9, 9, 9]


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_a_switchs_jump_that_has_the_position_of_a_case_is_no_hit_there(checkout, level):
    source = recorded(checkout, """\
enum state { DEAD = 1, PATH = 27, QUERY, IN_QUERY, FRAGMENT, IN_FRAGMENT, SERVER };
extern const unsigned char plain[256];
__attribute__((noinline)) enum state step(enum state s, char ch)
{
  switch (s) {
  case SERVER:
    if (ch == '/')
      return PATH;
    if (ch == '?')
      return QUERY;
    break;
  case PATH:
    if (plain[(unsigned char)ch])
      return s;
    switch (ch) {
    case '?':
      return QUERY;
    case '#':
      return FRAGMENT;
    }
    break;
  case QUERY:
  case IN_QUERY:
    if (plain[(unsigned char)ch])
      return IN_QUERY;
    switch (ch) {
    case '?':
      return IN_QUERY;
    case '#':
      return FRAGMENT;
    }
    break;
  }
  return DEAD;
}
const unsigned char plain[256] = { ['a'] = 1 };
volatile char in = '?';
volatile enum state at = PATH;
int main(void) { return step(at, in) != QUERY; }
""", f"gcc {level}")
    assert (source.lines.get(17, 1), source.lines[19]) == (1, 0)


@pytest.mark.parametrize("kind, line", [(1, 10), (2, 12), (3, 14)])
def test_cases_that_read_members_at_one_offset_are_not_told_apart(checkout, kind, line):
    source = recorded(checkout, f"""\
struct set {{ long a[4]; char name[8]; }};
struct number {{ double value; char name[8]; }};
struct string {{ char *value; char name[8]; }};
struct truth {{ long value; char name[8]; }};
{KEPT} const char *name_of(int kind, void *p)
{{
  switch (kind) {{
  case 0: return ((struct set *)p)->name;
  case 1:
    return ((struct number *)p)->name;
  case 2:
    return ((struct string *)p)->name;
  case 3:
    return ((struct truth *)p)->name;
  }}
  __builtin_abort();
}}
struct set all;
int main(int argc, char **argv) {{ return *name_of(argc - 1 + {kind}, &all); }}
""", "gcc -O2")
    assert_right_or_open(source, {other: int(other == line) for other in (8, 10, 12, 14)})


def test_a_copying_call_does_not_tell_which_arm_its_loop_took(checkout):
    source = recorded(checkout, """\
int sprintf(char *, const char *, ...); static void copy(char *to, int number)
{
  char from[26]; unsigned long size = sprintf(from, "%d", number);
  for (unsigned long i = 0; i < size; i++) {
    if (from[i] == '.') {
      to[i] = '.';
      continue;
    }
    to[i] = from[i];
  }
}
char text[8];
int main(int argc, char **argv) { copy(text, argc + 122); return text[7]; }
""", "clang -O2")
    assert not source.lines.get(6)
    assert source.lines.get(9) != 0


def test_an_arm_whose_call_was_merged_is_not_missed_if_the_jump_went_both_ways(checkout):
    source = recorded(checkout, f"""\
#include <stdio.h>
{KEPT} int is_hex(const char *text) {{ return text[1] == 'x'; }}
{KEPT} int convert(const char *text, long *value)
{{
  if (is_hex(text)) {{
    unsigned long long v = 0;
    if (sscanf(text, "%llx", &v) == 1) {{
      *value = v;
      return 1;
    }}
  }} else {{
    long long v = 0;
    if (sscanf(text, "%lld", &v) == 1) {{
      *value = v;
      return 1;
    }}
  }}
  return 0;
}}
int main(int argc, char **argv) {{ long v; convert("0x1" + argc - 1, &v); convert("12", &v); }}
""", "g++ -Os", "a.cpp")
    assert 0 not in [source.lines.get(line) for line in (6, 7, 8, 12, 13, 14)]


def test_a_part_that_two_functions_share_is_no_run_of_either(checkout):
    cases = " ".join(f"case {n}: return {('unary', 'binary')[n % 2]}(s, {n});" for n in range(12))
    source = recorded(checkout, f"""\
struct stack {{ int top, types[64]; }};
const char *volatile full = "full";
{KEPT} const char *pop(struct stack *s, int type) {{ return s->types[--s->top] ? full : 0; }}
static const char *push(struct stack *s, int type)
{{
  if (s->top >= 64)
    return full;
  s->types[s->top++] = type;
  return 0;
}}
static const char *unary(struct stack *s, int type)
{{
  const char *error = pop(s, type);
  if (error) return error;
  return push(s, type);
}}
static const char *binary(struct stack *s, int type)
{{
  const char *error = pop(s, type);
  if (error) return error;
  error = pop(s, type);
  if (error) return error;
  return push(s, type);
}}
{KEPT} const char *check(struct stack *s, int code)
{{
  switch (code) {{ {cases} }}
  return 0;
}}
int main(int argc, char **argv) {{ struct stack s = {{ 5 }}; return !!check(&s, argc); }}
""", "gcc -O2")
    assert not any(source.lines.get(line) for line in (13, 14, 15))


@pytest.mark.parametrize("cc", ["g++ -O2", "g++ -Os", "clang++ -O2"])
def test_a_handler_whose_last_calls_are_anothers_is_not_missed(checkout, cc):
    source = recorded(checkout, f"""\
#include <cstdio>
#include <cstdlib>
struct Help {{}}; struct Version {{}};
{KEPT} int parse(int n) {{ if (n == 1) throw Help(); if (n == 2) throw Version(); return n; }}
{KEPT} int run(int n, const char *help, const char *version)
{{
  try {{
    return parse(n);
  }} catch (Help &) {{
    std::puts(help);
    std::exit(0);
  }} catch (Version &) {{
    std::puts(version);
    std::exit(0);
  }}
}}
int main(int argc, char **argv) {{ return run(argc, argv[0], ""); }}
""", cc, "a.cpp")
    assert_right_or_open(source, {9: 1, 10: 1, 11: 1, 13: 0, 14: 0})


def test_a_default_is_no_guess_for_cases_that_became_a_select(checkout):
    source = recorded(checkout, f"""\
struct item {{ int type; double number; const char *text; }};
{KEPT} int same_text(const char *a, const char *b) {{ return *a == *b; }}
{KEPT} int compare(const struct item *a, const struct item *b)
{{
  switch (a->type & 0xff) {{
  case 1: case 2: case 4: case 8: case 16: case 32: case 64: case 128:
    break;
  default:
    return 0;
  }}
  if (a == b)
    return 1;
  switch (a->type & 0xff) {{
  case 1: case 2: case 4:
    return 1;
  case 8:
    return a->number == b->number;
  case 16: case 128:
    return same_text(a->text, b->text);
  case 32: case 64:
    return same_text(a->text + 1, b->text + 1);
  }}
  return 0;
}}
int main(int argc, char **argv) {{ struct item a = {{ argc }}, b = a; return !compare(&a, &b); }}
""", "gcc -O2")
    assert not source.lines.get(9)


@pytest.mark.parametrize("cc", ["gcc -Os -fno-inline-small-functions",
                                "clang -Os -mllvm -inline-threshold=-50"])
def test_a_call_that_two_statements_share_has_not_vanished_from_either(checkout, cc):
    source = recorded(checkout, f"""\
volatile int sink;
{KEPT} void complain(void) {{ sink = -1; }}
int store(int value)
{{
  if (value > 100)
    complain();
  if (value == 50)
    sink = 50;
  return sink += value;
}}
__attribute__((flatten)) int twice(int value) {{ return store(value) * 2; }}
{KEPT} int choose(int kind, int value)
{{
  if (kind == 1) {{
    sink = 7;
    return store(value + 1);
  }}
  sink = 8;
  sink = 9;
  sink = 10;
  return store(value + 2);
}}
int main(int argc, char **argv) {{ choose(argc, 3); choose(argc + 2, 4); }}
""", cc)
    assert (source.lines.get(8), arms_of(source, 7)) == (0, ["0", "2"])


def test_a_jump_that_two_statements_share_gives_neither_the_others_way(checkout):
    source = recorded(checkout, f"""\
volatile int sink;
{KEPT} void warn(const char *text) {{ sink = *text; }}
{KEPT} unsigned copy(unsigned size) {{ return size + sink * 0; }}
{KEPT} unsigned find(unsigned size) {{ return size + sink * 0 + 1; }}
{KEPT} unsigned fill(unsigned rounds, unsigned room)
{{
  unsigned used = 0;
  while (rounds--) {{
    if (find(rounds) == 10) {{
      unsigned size = copy(1);
      if (size > room) {{
        warn("cut");
        break;
      }}
      used += size;
    }} else {{
      unsigned size = find(10 - rounds); sink = 0;
      if (size > room) {{
        warn("cut");
        break;
      }}
      used += size;
    }}
  }}
  return used;
}}
int main(int argc, char **argv) {{ fill(10, 5 + argc); return 0; }}
""", "gcc -Os")
    assert_right_or_open(source, {12: 0, 19: 1})


@pytest.mark.parametrize("kind, ran, other", [(1, 12, 18), (2, 18, 12)])
def test_cases_that_call_two_stubs_are_not_told_apart(checkout, kind, ran, other):
    source = recorded(checkout, f"""\
static int pack_fast(const char *text) {{ (void)text; return 0; }}
static int pack_small(const char *text) {{ (void)text; return 0; }}
const char *text, *packed;
{KEPT} void put(int kind) {{ packed += kind; }}
{KEPT} void write_block(const char *raw, int kind)
{{
  switch (kind) {{
  case 1:
    if (pack_fast(raw))
      text = packed;
    else
      text = raw, kind = 0;
    break;
  case 2:
    if (pack_small(raw))
      text = packed;
    else
      text = raw, kind = 0;
    break;
  }}
  put(kind);
}}
int main(int argc, char **argv) {{ write_block(*argv, argc * {kind}); }}
""", "gcc -O2")
    assert_right_or_open(source, {ran: 1, other: 0})
