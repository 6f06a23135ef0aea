"""Code that fits several statements is given to none of them, unless something else tells."""
import pytest

from harness.lines import KEPT, arms_at, arms_of, assert_right_or_open, recorded


def test_cases_that_share_their_last_test_have_not_missed_their_break(checkout):
    callees = " ".join(f"{KEPT} bool f{n}() {{ return sink += {n + 1}; }}" for n in range(4))
    cases = "".join(f"case {n}:\n  if (!f{n}())\n    return false;\n  break;\n" for n in range(4))
    lines = recorded(checkout, f"""\
volatile int sink; int tokens[] = {{ 0, 1, 2, 1, 9 }}, *at = tokens;
{KEPT} int next() {{ return *at++; }} {callees}
{KEPT} bool parse() {{
for (;;) switch (next()) {{
{cases}default: return true;
}} }}
int main() {{ return !parse(); }}
""", "clang++ -O2", "a.cpp").lines
    truth = {7: 0, 8: 1, 11: 0, 12: 2, 15: 0, 16: 1, 19: 0, 20: 0}
    assert {line: lines.get(line, count) for line, count in truth.items()} == truth


def test_an_object_from_either_side_of_a_choice_is_not_the_last_sides(checkout):
    arms = arms_at(checkout, {"a.cpp": f"""\
struct node {{ node *next; int kind; }} last, middle = {{ &last }}, first = {{ &middle }};
struct handle {{
  node *root;
  handle() : root(0) {{}}
  explicit handle(node *n) : root(n) {{}}
  handle next() const {{
    return root ? handle(root->next) : handle();
  }}
}};
volatile int sink;
{KEPT} void walk(handle at) {{
  while (at.root) {{
    sink = at.root->kind;
    if (at.next().root)
      at = at.next();
    else
      break;
  }}
}}
int main() {{ walk(handle(&first)); }}
"""}, "g++ -O2", 7)
    assert arms in ("true ? | false ?", "true 5 | false 0")


def test_two_jumps_at_one_position_do_not_say_which_operand_held(checkout):
    arms = arms_at(checkout, {"a.c": f"""\
volatile int sink, zero, one = 1;
{KEPT} void note(int x) {{ sink = x; }}
{KEPT} void make(int rows, int names) {{
  note(0);
  if (rows > 0 || names > 0)
    note(rows + names);
  note(1);
}}
int main(void) {{ make(zero, zero); make(zero, one); make(zero, one); }}
"""}, "gcc -O2", 5)
    assert [arm.split()[1] for arm in arms.split(";")] in (["?", "?"], ["0", "2"])


def test_the_way_that_a_known_arm_did_not_take_is_the_other(checkout):
    source = recorded(checkout, f"""\
volatile int sink, in = 9;
{KEPT} int is_whole(const unsigned char *text, int n) {{
  if (n > 0) {{
    if (*text < 0x80)
      return 1;
    if (n > 1) {{
      if (*text < 0xe0)
        return 1;
      if (n > 2 && (*text < 0xf0 || n > 3))
        return 1;
    }}
  }}
  return 0;
}}
unsigned char text[] = "ab\\xc3";
int main(void) {{ for (int i = 0; i < 3; i++) sink += is_whole(text + i, in); }}
""", "clang -O2")
    assert (arms_of(source, 4), source.lines.get(5)) == (["2", "1"], 2)


def test_a_choice_in_the_split_part_of_a_function_does_not_hide_what_follows(checkout):
    lines = recorded(checkout, f"""\
struct state {{ int is_paused, mark, cells[40]; }} state;
volatile int sink;
{KEPT} void touch(int x) {{ sink += x; }}
void collect(struct state *s) {{
  if (s->is_paused)
    return;
  int mark = s->mark = s->mark == 1 ? 2 : 1;
  touch(mark);
  for (int i = 0; i < sink % 7; i++) {{ touch(i); touch(s->cells[i]); touch(mark); }}
  touch(mark + 1); touch(mark + 2); touch(mark + 3); touch(mark + 4);
}}
{KEPT} void run(struct state *s) {{ collect(s); touch(0); }}
{KEPT} void again(struct state *s) {{ if (sink) collect(s); touch(1); }}
int main(void) {{ run(&state); again(&state); }}
""", "gcc -O2").lines
    assert lines.get(7) == 2


def test_a_virtual_call_on_a_later_line_of_its_statement_has_not_vanished(checkout):
    lines = recorded(checkout, f"""\
struct shape {{
  virtual int sides() const {{ return 0; }}
}} plain;
struct square : shape {{ int sides() const override {{ return 4; }} }} box;
{KEPT} int add(int a, int b) {{ return a + b; }}
shape *volatile one = &box;
int main() {{
  return add(-4,
             one->sides());
}}
""", "clang++ -O2", "a.cpp").lines
    assert lines.get(2) == 0


def test_a_build_that_went_both_unnamed_ways_has_taken_each_named_arm(checkout):
    checkout.write({"a.c": """\
int pick(int first, int a, int b) {
  return first > a ? a : b;
}
int main(int argc, char **argv) { return pick(0, 0, 0) + pick(argc - 1, 0, 0); }
"""})
    checkout.record("gcc -g a.c -o program", "-o", "gcc.data", "./program", "both")
    checkout.record("clang -g a.c -o program", "-o", "clang.data", "./program")
    checkout.covtrace("merge", "-o", "Deep.data", "gcc.data", "clang.data")
    assert "arms: true 1+ | false 3+" in checkout.covtrace("annotate", "-b", "a.c").stdout


def test_a_closing_bracket_does_not_lend_its_statements_count_to_an_operand(checkout):
    lines = recorded(checkout, """\
int width(int c) {
  return 1 + (c > 1000 &&
              (c < 2000 ||
               (c > 3000 && c < 4000) ||
               c == 5000));
}
int main(int argc, char **argv) { return width(argc) != 1; }
""", "gcc").lines
    assert [lines.get(line) for line in range(2, 6)] == [1, 0, 0, 0]


def test_what_follows_a_call_that_became_a_loop_is_not_missed(checkout):
    lines = recorded(checkout, f"""\
struct tree {{ struct tree *left; int key; }} leaf = {{ 0, 2 }}, root = {{ &leaf, 1 }};
volatile int wanted = 2;
{KEPT} struct tree *find(struct tree *at) {{
  if (at && at->key == wanted)
    return at;
  if (at) {{
    struct tree *found = find(at->left);
    if (found)
      return found;
  }}
  return 0;
}}
int main(void) {{ return !find(&root); }}
""", "gcc -O2").lines
    assert [lines.get(7), lines.get(8, 1), lines.get(9, 1)] == [1, 1, 1]


def test_operands_that_the_compiler_answered_after_a_select_are_not_missed(checkout):
    lines = recorded(checkout, f"""\
volatile int sink, in = 'a';
{KEPT} int is_mark(char c) {{ return c == sink; }}
{KEPT} int is_punctuation(int c) {{
  return (c < 128 && is_mark(c)) || c == 161 || c == 167 ||
         c == 894 || c == 903 ||
         c == 1418 || c == 1470;
}}
int main(void) {{ return is_punctuation(in); }}
""", "gcc -O2").lines
    assert [lines.get(4), lines.get(5, 1), lines.get(6, 1)] == [1, 1, 1]


def test_the_error_path_of_an_inlined_call_is_not_guessed(checkout):
    lines = recorded(checkout, f"""\
struct object {{ int class_id, *target; }};
volatile int sink, in = 3;
{KEPT} void complain(void) {{ sink = 1; }}
static int resolve(int tag, struct object **at) {{
  while (tag == -1 && (*at)->class_id == 51) {{
    if (!(*at)->target) {{ complain(); return -1; }}
    tag = *(*at)->target, ++*at;
  }}
  return 0;
}}
{KEPT} int is_array(int tag, struct object *object) {{
  if (resolve(tag, &object))
    return -1;
  if (tag == -1)
    return object->class_id == 2;
  return 0;
}}
int main(void) {{ return is_array(in, 0); }}
""", "gcc -O2").lines
    assert (lines.get(12), lines.get(13, 0)) == (1, 0)


def test_a_table_for_a_byte_tells_cases_on_both_sides_of_128(checkout):
    cases = "".join(f"case {n}:\n  step = {n * n + 1};\n  goto out{n % 2};\n" for n in range(200))
    lines = recorded(checkout, f"""\
volatile int sink; volatile unsigned char in = 3;
{KEPT} void run(unsigned char op, int step) {{ switch (op) {{
{cases}}}
out0: sink = step; out1: sink += step; }}
int main(void) {{ run(in, 0); run(in + 150, 0); run(in + 150, 0); }}
""", "clang -O2").lines
    assert [lines.get(4 + 3 * n) for n in (3, 4, 153, 154)] == [1, 0, 2, 0]


def test_the_statements_in_an_expression_have_their_own_counts(checkout):
    lines = recorded(checkout, """\
int main(int argc, char **argv) {
  return ({ int status = 0;
            if (argc > 5)
              status = 1;
            status; });
}
""", "gcc").lines
    assert [lines.get(line) for line in (2, 3, 4)] == [1, 1, 0]


def test_a_shared_exit_has_run_after_the_message_that_ran(checkout):
    lines = recorded(checkout, """\
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  if (argc > 5) {
    fprintf(stderr, "many %d\\n", argc);
    exit(0);
  }
  puts("a");
  if (argc == 1) {
    perror("none");
    exit(0);
  }
  puts("b");
}
""", "clang -Os").lines
    assert [lines.get(line) for line in (6, 11, 13)] == [0, 1, 0]


def test_a_table_without_a_position_stands_for_a_chain_of_tests(checkout):
    accessors = " ".join(f"bool is{n}() const {{ return kind == {n}; }}" for n in range(1, 5))
    chain = " else ".join(f"if (v.is{n}()) {{\n  f{n}();\n}}" for n in range(1, 5))
    callees = " ".join(f"{KEPT} void f{n}() {{ sink += {n}; }}" for n in range(1, 6))
    lines = recorded(checkout, f"""\
volatile int sink; {callees}
struct value {{ int kind; {accessors} }};
{KEPT} void show(const value &v) {{
{chain}
f5(); }}
int main() {{ show({{ 1 }}); show({{ 3 }}); show({{ 3 }}); }}
""", "clang++ -O2", "a.cpp").lines
    assert [lines.get(line) for line in range(4, 12)] == [3, 1, 2, 0, 2, 2, 0, 0]


def test_the_jumps_of_a_rotated_loop_go_to_the_operands_that_they_ask_about(checkout):
    source = recorded(checkout, f"""\
volatile int sink;
{KEPT} void put(int n) {{ sink = n; }}
{KEPT} void split(const char *text, int size) {{
  for (int i = 0; i < size; i++) {{
    int start = i;
    while (i < size && text[i] != '&')
      i++;
    if (i > start)
      put(i - start);
  }}
}}
const char *volatile input = "abcd&efg";
int main(void) {{ split(input, 8 + sink); }}
""", "gcc -O2")
    assert [source.lines.get(line) for line in (6, 7)] == [9, 7]


def test_a_jump_that_gcc_puts_at_a_delete_is_that_of_the_test_above(checkout):
    lines = recorded(checkout, f"""\
template <class T> struct array {{
  T *memory = pool, pool[4];
  ~array() {{
    if (memory != pool) {{
      delete[] memory;
    }}
  }}
}};
{KEPT} void use(array<int> &a) {{ asm volatile("" : : "r"(&a) : "memory"); }}
int main() {{ array<int> a; use(a); }}
""", "g++ -O2", "a.cpp").lines
    assert (lines[4], lines[5]) == (1, 0)


def test_a_guess_is_not_added_to_a_count(checkout):
    lines = recorded(checkout, f"""\
#include <string>
#include <vector>
struct writer {{ std::string text; std::vector<std::string> items; }};
{KEPT} void join(writer &w, size_t size) {{
  w.text += "[ ";
  for (size_t i = 0; i < size; ++i) {{
    if (i > 0)
      w.text += ", ";
    w.text += w.items[i];
  }}
  w.text += " ]";
}}
int main(int argc, char **) {{
  writer w {{ "", {{ "a", "b" }} }}; join(w, argc); join(w, argc); join(w, argc + 1);
}}
""", "g++ -O2", "a.cpp").lines
    assert (lines[8], lines[9]) == (1, 4)


def test_the_end_of_variable_arguments_is_no_way_out(checkout):
    lines = recorded(checkout, f"""\
#include <stdarg.h>
volatile int sink;
{KEPT} int control(int what, ...) {{
  va_list rest;
  int result = 0;
  va_start(rest, what);
  switch (what) {{
  case 0: sink = 1; break;
  case 1: result = sink; break;
  case 2: sink = va_arg(rest, int); break;
  case 3: result = sink + 2; break;
  case 4: sink = 9; break;
  default: result = -1;
  }}
  va_end(rest);
  return result;
}}
int main(void) {{ return control(sink) + control(sink + 1, 0); }}
""", "gcc -O2").lines
    assert lines[16] == 2


@pytest.mark.parametrize("flags", ["-O2", "-O2 -flto"])
def test_a_lambda_that_the_library_calls_runs_once_however_its_code_is_spread(checkout, flags):
    lines = recorded(checkout, f"""\
struct base {{ virtual ~base() {{}} }};
struct leaf : base {{}};
{KEPT} int count(bool (*wanted)(const base *), const base *item) {{ return wanted(item); }}
int main() {{
  leaf item;
  return count([](const base *p) -> bool {{
    return dynamic_cast<const leaf *>(p) != nullptr;
  }}, &item) + count([](const base *) {{ return false; }}, &item) - 1;
}}
""", f"g++ {flags}", "a.cpp").lines
    assert lines[7] == 1


def test_a_tail_that_gcc_shares_is_that_of_the_arm_that_was_taken(checkout):
    lines = recorded(checkout, f"""\
volatile int sink, least = 4;
{KEPT} int push(int value) {{ return sink = value; }}
{KEPT} void pair(int length, int offset) {{ sink = length + offset; }}
{KEPT} int encode(const int *in, int length, int offset) {{
  if (length < 3) {{
    push(in[0]);
    sink = 7;
  }} else if (length < least || (length == 3 && offset > 4096)) {{
    push(in[0]);
    sink = 7;
  }} else {{
    pair(length, offset);
  }}
  return push(offset) + 1;
}}
int main(void) {{ int in[] = {{ 1 }}; encode(in, sink, 0); encode(in, sink + 9, 0); }}
""", "gcc -O2").lines
    assert [lines.get(line) for line in (6, 7, 9, 10, 12)] == [1, 1, 0, 0, 1]


def test_a_function_whose_calls_gcc_leads_to_its_twin_is_not_missed(checkout):
    body = """(int n, ...) {
  va_list rest;
  int sum = 0;
  va_start(rest, n);
  for (int i = 0; i < n; i++)
    sum += va_arg(rest, int) * sink;
  va_end(rest);
  return sum;
}"""
    checkout.write({"a.c": f"""\
#include <stdarg.h>
volatile int sink;
int first{body}
int second{body}
int main(int argc, char **argv) {{
  return second(argc, 1, 2);
}}
"""})
    # gcc itself does this only in larger units.
    checkout.record("gcc -O2 -g -S a.c && sed -Ei 's/(call|jmp)\\ssecond/\\1 first/' a.s && "
                    "gcc a.s -o program")
    lines = checkout.sources()["a.c"].lines
    assert (lines.get(5, 0), lines.get(14, 1)) == (0, 1)


def test_operands_that_clang_asks_in_another_order_make_no_round(checkout):
    lines = recorded(checkout, f"""\
struct subject {{ const unsigned char *data; int pos; }};
static inline unsigned char peek(struct subject *s, int at) {{ return s->data[at]; }}
volatile int sink;
{KEPT} void note(const unsigned char *text, int size) {{ sink = *text + size; }}
{KEPT} void step_back(struct subject *s) {{
  if (s->pos == 0)
    return;
  int at = s->pos - 1;
  while (peek(s, at) >> 6 == 2 && at > 0) {{
    at -= 1;
  }}
  note(s->data + at, s->pos - at);
}}
int main(void) {{ struct subject s = {{ (const unsigned char *)"abcd", 3 }}; step_back(&s); }}
""", "clang -O2").lines
    assert (lines.get(10, 0), lines[12]) == (0, 1)


def test_a_tail_that_no_way_of_the_source_leads_to_is_no_hit_beyond_its_joins(checkout):
    source = recorded(checkout, """\
#include <iomanip>
#include <sstream>
struct Format { int kind, digits; std::string suffix; };
bool has_suffixes;
__attribute__((noinline)) std::string show(double value, const Format &format)
{
  std::ostringstream out;
  switch (format.kind) {
  case 0: {
    if (format.digits != 0)
      out << std::setprecision(format.digits);
    out << std::fixed << value;
    if (has_suffixes && !format.suffix.empty())
      out << '_' << format.suffix;
    return out.str();
  }
  case 1: {
    if (format.digits != 0)
      out << std::setprecision(format.digits);
    out << std::scientific << value;
    if (has_suffixes && !format.suffix.empty())
      out << '_' << format.suffix;
    return out.str();
  }
  case 2:
    out << std::hexfloat << value;
    return out.str();
  default: {
    if (has_suffixes && !format.suffix.empty())
      out << '_' << format.suffix;
    return out.str();
  }
  }
}
int main(int argc, char **)
{
  return show(1, { argc, 0, "" }).empty() + show(2, { argc - 1, 0, "" }).empty();
}
""", "g++ -Os", "a.cpp")
    assert source.lines[8] == 2
    assert_right_or_open(source, {29: 0, 30: 0, 31: 0})
