/* Statements that compile to the same code, or to none. */
#include <stdio.h>

#define KEPT __attribute__((noinline))

volatile int in, out;

static int is_printable(int c)
{
	if (c < 0x20)	  /* =2 */
		return 0; /* =0 */
	if (c < 0x7e)	  /* =2 */
		return 1; /* =2 */
	if (c <= 0x84)	  /* =0 */
		return 0; /* =0 */
	return c != 0xfeff;
}

KEPT void put(int c)
{
	out = c;
}

KEPT void escape(int c)
{
	if (!is_printable(c))
		puts("?"); /* =0 */
	else
		put(c); /* =2 */
}

struct value {
	long number;
	char tag;
};

KEPT int add(struct value *key, struct value *value)
{
	return key->tag + value->tag + in;
}

static int add_false(void)
{
	struct value value;
	value.tag = 1;		    /* =0 */
	return add(&value, &value); /* =0 */
}

static int add_true(void)
{
	struct value value;
	value.tag = 17;		    /* =0 */
	return add(&value, &value); /* =0 */
}

static int add_number(long number)
{
	struct value value;
	value.number = number;	    /* =1 */
	value.tag = 3;		    /* =1 */
	return add(&value, &value); /* =1 */
}

KEPT int add_constant(int kind, long number)
{
	int index;
	switch (kind) {
	case 2:
		index = add_true(); /* =0 */
		break;
	case 3:
		index = add_false(); /* =0 */
		break;
	case 6:
		index = add_number(number); /* =1 */
		break;
	default:
		return 0; /* =0 */
	}
	out = index;
	return 1;
}

KEPT int declare(int is_text, int size)
{
	return in + is_text * size;
}

KEPT int prolog(int role, int size)
{
	int error, is_handled = 0;
	switch (role) {
	case 1:
		error = declare(0, size); /* =1 */
		if (error)		  /* =1 */
			return error;	  /* =0 */
		is_handled = out;	  /* =1 */
		break;
	case 2:
		puts("type"); /* =0 */
		break;
	case 3:
		error = declare(1, size); /* =0 */
		if (error)		  /* =0 */
			return error;	  /* =0 */
		is_handled = out;	  /* =0 */
		break;
	}
	put(is_handled);
	return 0;
}

struct emitter {
	int encoding, state, room;
	char *at;
};

static int write_mark(struct emitter *emitter)
{
	if (emitter->room < 5 && puts("flush") < 0) /* =0 */
		return 0;			    /* =0 */
	*emitter->at++ = 'a';			    /* =0 */
	*emitter->at++ = 'b';			    /* =0 */
	return 1;				    /* =0 */
}

KEPT int start(struct emitter *emitter)
{
	if (emitter->encoding) {	  /* =1 */
		if (!write_mark(emitter)) /* =0 */
			return 0;	  /* =0 */
	}
	emitter->state = 1; /* =1 */
	return 1;
}

int main(void)
{
	escape('a' + in);
	escape('b' + in);
	add_constant(6 + in, in);
	prolog(1 + in, in);
	return !start(&(struct emitter){ .encoding = in });
}
