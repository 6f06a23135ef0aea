/* The other file of calls.cpp. */
unsigned library_step(unsigned x);
unsigned library_each(unsigned (*step)(unsigned), long count);

unsigned library_step(unsigned x)
{
	return x & 1 ? x * 3 + 1 : x / 2;
}

unsigned library_each(unsigned (*step)(unsigned), long count)
{
	unsigned x = 1;
	for (long i = 0; i < count; i++)
		x = step(x);
	return x;
}
