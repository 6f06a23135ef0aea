#include "binary/bytes.h"

#include <dwarf.h>

static int64_t extend_sign(uint64_t value, size_t bits)
{
	if (bits == 0 || bits >= 64)
		return (int64_t)value;
	uint64_t sign = 1ULL << (bits - 1);
	return (int64_t)((value ^ sign) - sign);
}

int64_t bytes_signed(struct bytes *bytes, size_t size)
{
	return extend_sign(bytes_unsigned(bytes, size), size * 8);
}

static uint64_t read_leb(struct bytes *bytes, size_t *bits)
{
	uint64_t value = 0;
	uint64_t byte;
	*bits = 0;
	do {
		byte = bytes_unsigned(bytes, 1);
		if (*bits < 64)
			value |= (byte & 0x7f) << *bits;
		*bits += 7;
	} while (byte & 0x80);
	return value;
}

uint64_t bytes_uleb(struct bytes *bytes)
{
	size_t bits;
	return read_leb(bytes, &bits);
}

int64_t bytes_sleb(struct bytes *bytes)
{
	size_t bits;
	uint64_t value = read_leb(bytes, &bits);
	return extend_sign(value, bits);
}

const char *bytes_string(struct bytes *bytes)
{
	const uint8_t *end = bytes->left ? memchr(bytes->at, 0, bytes->left) : NULL;
	if (!end) {
		bytes_fail(bytes);
		return "";
	}
	return (const char *)bytes_take(bytes, end - bytes->at + 1).at;
}

struct bytes bytes_record(struct bytes *bytes, size_t *offset_size)
{
	uint64_t length = bytes_unsigned(bytes, 4);
	*offset_size = 4;
	if (length == UINT32_MAX) {
		length = bytes_unsigned(bytes, 8);
		*offset_size = 8;
	}
	return bytes_take(bytes, length);
}

static uint64_t read_encoded(struct bytes *bytes, uint8_t format)
{
	switch (format) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return bytes_unsigned(bytes, 8);
	case DW_EH_PE_udata4:
		return bytes_unsigned(bytes, 4);
	case DW_EH_PE_udata2:
		return bytes_unsigned(bytes, 2);
	case DW_EH_PE_sdata4:
		return bytes_signed(bytes, 4);
	case DW_EH_PE_sdata2:
		return bytes_signed(bytes, 2);
	case DW_EH_PE_uleb128:
		return bytes_uleb(bytes);
	case DW_EH_PE_sleb128:
		return bytes_sleb(bytes);
	default:
		bytes_fail(bytes);
		return 0;
	}
}

uint64_t bytes_pointer(struct bytes *bytes, uint8_t encoding)
{
	if (encoding == DW_EH_PE_omit)
		return 0;
	uint64_t here = bytes->vaddr;
	uint64_t value = read_encoded(bytes, encoding & 0x0f);
	uint8_t base = encoding & 0x70;
	if (base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel)
		bytes_fail(bytes);
	return value && base == DW_EH_PE_pcrel ? here + value : value;
}
