/* Knows the allocators of C, C++ and Rust by their names. */
#pragma once

#include "binary/image.h"
#include "shared/allocations.h"

/* The name is mangled. */
enum allocator allocator_named(const char *name);
/* It passes every request on to the C library. */
bool allocator_is_rusts_default(const char *name);
/* By any name of the function that starts there. */
enum allocator image_allocator_at(const struct image *image, uint64_t vaddr);
/* Far cheaper than opening an image. False for anything but an ELF file. */
bool elf_exports_allocator(int fd);
