/*
 * Rust has no goto, so a statement can be reached only through the one before it in its block, or
 * through the one around that block. Where it is unsure whether a statement ends, two are taken for
 * one, which says less and nothing false.
 */
#include "source/rust/rust.h"

struct stepper {
	struct rust_source *source;
	struct rust_function *function;
};

static bool read_steps(struct stepper *stepper, uint32_t opener, uint32_t around);

static uint32_t common_step(const struct rust_step *steps, uint32_t a, uint32_t b)
{
	while (a != b) {
		if (a > b)
			a = steps[a].before;
		else
			b = steps[b].before;
	}
	return a;
}

static void note_token(struct stepper *stepper, uint32_t at, uint32_t index)
{
	const struct rust_token *token = &stepper->source->tokens[at];
	struct rust_step *step = &stepper->function->steps[index];
	step->repeats |= rust_token_is(token, "for while loop | ||");
	step->may_leave |= rust_token_is(token, "return break continue ? await yield become");
	struct rust_line *line = &stepper->source->lines[token->line];
	if (line->function == stepper->function - stepper->source->functions)
		line->step = line->step == NO_INDEX
				     ? index
				     : common_step(stepper->function->steps, line->step, index);
}

static bool opens_macro(const struct rust_token *tokens, uint32_t opener)
{
	return opener >= 2 && rust_token_is(&tokens[opener - 1], "!") &&
	       rust_token_ends_operand(&tokens[opener - 2]);
}

/* A token, or a pair of brackets. A macro may do anything with its arguments. */
static void read_part(struct stepper *stepper, uint32_t at, uint32_t index)
{
	const struct rust_token *tokens = stepper->source->tokens;
	note_token(stepper, at, index);
	if (tokens[at].kind != RUST_OPENER)
		return;
	bool may_leave = opens_macro(tokens, at);
	if (may_leave)
		for (uint32_t inner = at + 1; inner < tokens[at].partner; inner++)
			note_token(stepper, inner, index);
	else if (rust_token_is(&tokens[at], "{"))
		may_leave = read_steps(stepper, at, index);
	else
		for (uint32_t in = at + 1; in < tokens[at].partner; in = tokens[in].partner + 1)
			read_part(stepper, in, index);
	stepper->function->steps[index].may_leave |= may_leave;
}

/* A statement such as an `if` needs no semicolon. Its head may have braces too. */
static bool ends_step(const struct rust_token *tokens, uint32_t first, uint32_t at)
{
	const struct rust_token *next = &tokens[tokens[at].partner + 1];
	return rust_token_is(&tokens[at], ";") ||
	       (rust_token_is(&tokens[at], "{") &&
		rust_token_is(&tokens[first], "if match while for loop unsafe {") &&
		next->kind == RUST_WORD && !rust_token_is(next, "else in as"));
}

/* Returns whether any of the block's steps may leave it. */
static bool read_steps(struct stepper *stepper, uint32_t opener, uint32_t around)
{
	const struct rust_token *tokens = stepper->source->tokens;
	uint32_t end = tokens[opener].partner, before = around;
	bool has_arms = rust_tokens_find(tokens, opener + 1, "=>") < end, may_leave = false;
	for (uint32_t at = opener + 1; at < end;) {
		uint32_t first = at, index = arrlenu(stepper->function->steps);
		struct rust_step step = { has_arms ? 0 : tokens[at].line, before,
					  .is_first = at == opener + 1 };
		arrput(stepper->function->steps, step);
		for (bool goes_on = true; goes_on && at < end; at = tokens[at].partner + 1) {
			read_part(stepper, at, index);
			goes_on = !ends_step(tokens, first, at);
		}
		may_leave |= stepper->function->steps[index].may_leave;
		before = index;
	}
	return may_leave;
}

void rust_find_steps(struct rust_source *source)
{
	FOR_EACH(function, source->functions)
		if (function->name && !function->is_async)
			read_steps(&(struct stepper){ source, function }, function->body, NO_INDEX);
}
