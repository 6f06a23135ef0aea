#include "heap/hooks.h"

#include "arch/x86_64/machine.h"
#include "base/demangle.h"
#include "base/search.h"
#include "base/text.h"
#include "heap/stubs.h"

#include <string.h>
#include <sys/user.h>

enum {
	SHIFT = 0x1110, /* It changes each of the three low bytes of a distance, in time. */
	MAX_SHIFTS = 64,
};

static void warn(struct hooks *hooks, const struct image *image, const struct heap_function *found,
		 const char *reason)
{
	AUTO(free) char *name = demangle_briefly(found->function->name);
	arrput(hooks->warnings,
	       xasprintf("allocations through %s in %s may be missed or counted twice: %s", name,
			 image->path, reason));
}

static void hook_functions(struct stub_writer *writer, const struct heap_function *functions)
{
	uint32_t helpers = 0;
	FOR_EACH(found, functions) {
		const char *obstacle = NULL;
		if (found->allocator)
			arrput(writer->hooks->allocators, found->function->entry);
		if ((found->is_traced && found->allocator) || found->is_alias)
			continue;
		if (found->is_traced)
			obstacle = "it is traced, and the allocator that calls it is not";
		else if (writer->image->has_text_relocations)
			obstacle = "the dynamic linker changes its code";
		else if (!found->allocator && helpers == MAX_HELPERS)
			obstacle = "its file has too many ways from one allocator to another";
		else
			obstacle = stubs_write(writer, found, found->allocator ?: helpers++);
		if (obstacle)
			warn(writer->hooks, writer->image, found, obstacle);
	}
}

/* These allocators have a strdup of their own, which goes past all their entry points. */
static void warn_of_own_strdup(struct hooks *hooks, const struct image *image)
{
	if (hooks->allocators && image_symbol(image, "strdup") &&
	    (image_symbol(image, "__asan_init") || image_symbol(image, "mi_strdup")))
		arrput(hooks->warnings,
		       xasprintf("allocations through strdup and strndup in %s are not counted: "
				 "they do not call its malloc",
				 image->path));
}

struct hooks *hooks_build(const struct image *image, const struct program *program,
			  uint32_t memory_gib)
{
	struct hooks *hooks = xcalloc(1, sizeof(*hooks));
	if (!image)
		return hooks;
	hooks->span = (struct range){ image->segments[0].memory.start,
				      arrlast(image->segments).memory.end };
	for (size_t i = arrlenu(image->segments); i-- > 0;)
		if (image->segments[i].executable)
			hooks->first_code = image->segments[i];
	AUTO(heap_functions_free)
	struct heap_function *functions = heap_functions_find(image, program);
	struct stub_writer writer = { .hooks = hooks, .image = image, .memory_gib = memory_gib };
	hook_functions(&writer, functions);
	warn_of_own_strdup(hooks, image);
	hooks->code = assembler_finish(&writer.as);
	assembler_free(&writer.as);
	return hooks;
}

void hooks_free(struct hooks *hooks)
{
	if (!hooks)
		return;
	code_free(&hooks->code);
	arrfree(hooks->allocators);
	arrfree(hooks->patches);
	arrfree(hooks->positions);
	strings_free(hooks->warnings);
	free(hooks);
}

bool hooks_have_allocator_at(const struct hooks *hooks, uint64_t vaddr)
{
	FOR_EACH(entry, hooks->allocators)
		if (*entry == vaddr)
			return true;
	return false;
}

bool hooks_find_bias(const struct hooks *hooks, uint64_t address, uint64_t file_offset,
		     uint64_t *bias)
{
	*bias = address - (hooks->first_code.memory.start & PAGE_MASK);
	return (hooks->first_code.file_offset & PAGE_MASK) == file_offset;
}

uint64_t hooks_room(const struct hooks *hooks)
{
	return hooks->code.starts[SECTION_BEYOND] + ((SHIFT * MAX_SHIFTS + PAGE_SIZE) & PAGE_MASK);
}

void hook_patch_encode(const struct hook_patch *patch, uint64_t code_vaddr, uint8_t *out)
{
	struct range covered = patch->covered;
	size_t spare = covered.end - covered.start - JUMP_SIZE;
	memset(out, idle_bytes[0], spare + JUMP_SIZE);
	if (patch->is_call)
		encode_call(out + spare, covered.start + spare, code_vaddr + patch->stub);
	else
		encode_jump(out, covered.start, code_vaddr + patch->stub);
}

/* patch/relays.h says why. */
static bool has_breakpoint(const struct hooks *hooks, uint64_t code_vaddr)
{
	FOR_EACH(patch, hooks->patches) {
		uint8_t bytes[sizeof(patch->original)];
		hook_patch_encode(patch, code_vaddr, bytes);
		if (memchr(bytes, BREAKPOINT, patch->covered.end - patch->covered.start))
			return true;
	}
	return false;
}

struct error *hooks_place(const struct hooks *hooks, uint64_t room_vaddr, uint64_t *code_vaddr)
{
	for (uint64_t shifts = 0; shifts < MAX_SHIFTS; shifts++) {
		*code_vaddr = room_vaddr + shifts * SHIFT;
		if (!has_breakpoint(hooks, *code_vaddr))
			return NULL;
	}
	return error_new("its hooks are too many to be placed");
}

const struct hook_position *hooks_locate(const struct hooks *hooks, uint64_t offset)
{
	return offset < hooks->code.starts[SECTION_COLD]
		       ? LAST_UP_TO(hooks->positions, offset, offset)
		       : NULL;
}

const struct hook_position *hooks_find_start(const struct hooks *hooks, uint64_t vaddr)
{
	FOR_EACH(position, hooks->positions)
		if (position->is_start && position->vaddr == vaddr)
			return position;
	return NULL;
}
