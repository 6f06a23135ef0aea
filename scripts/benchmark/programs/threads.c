/* threads COUNT ROUNDS: each thread compresses the same text that often, with the same code. */
#include <pthread.h>
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

static unsigned char text[1 << 16];
static long rounds;

static void *compress_text(void *result)
{
	int size;

	for (long round = 0; round < rounds; round++)
		free(stbi_zlib_compress(text, sizeof(text), &size, 8));
	return result;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];
	int count = argc == 3 ? atoi(argv[1]) : 0;
	unsigned seed = 1;

	if (count < 1 || count > 2)
		return 2;
	rounds = atol(argv[2]);
	for (size_t i = 0; i < sizeof(text); i++) {
		seed = seed * 1664525 + 1013904223;
		text[i] = 'a' + (seed >> 29);
	}
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, compress_text, NULL))
			return 1;
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
