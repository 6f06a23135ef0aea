/* Keys and hashes for tables. */
#pragma once

#include <stdint.h>

/* One number for a line of a file. It orders them by file, and then by line. */
static inline uint64_t line_key(uint32_t file, uint32_t line)
{
	return (uint64_t)file << 32 | line;
}

/* Mixes a number into a hash. The result's highest bits are its best. */
static inline uint64_t hash_add(uint64_t hash, uint64_t number)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	return (hash ^ hash >> 32 ^ number) * golden_ratio;
}
