#include "base/gzip.h"

#define ZLIB_CONST
#include <sys/param.h>
#include <zlib.h>

enum {
	LEVEL = 4, /* Higher levels take several times as long, for a few percent. */
	GZIP_WINDOW = MAX_WBITS + 16,
	CHUNK_SIZE = 1 << 16,
};

struct error *gzip_compress(const void *bytes, size_t size, uint8_t **out)
{
	z_stream stream = { .next_in = bytes };
	int status = deflateInit2(&stream, LEVEL, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
				  Z_DEFAULT_STRATEGY);
	*out = NULL;
	while (status == Z_OK) {
		size_t left = size - stream.total_in;
		stream.avail_in = MIN(left, CHUNK_SIZE);
		stream.next_out = arraddnptr(*out, CHUNK_SIZE);
		stream.avail_out = CHUNK_SIZE;
		status = deflate(&stream, left <= CHUNK_SIZE ? Z_FINISH : Z_NO_FLUSH);
		arrtruncate(*out, stream.total_out);
	}
	deflateEnd(&stream);
	return status == Z_STREAM_END ? NULL : error_new("cannot compress: %s", zError(status));
}
