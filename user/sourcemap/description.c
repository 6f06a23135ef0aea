#include "sourcemap/description.h"

#include "base/packing.h"
#include "profile/index.h"
#include "profile/order.h"

void description_free(struct description *description)
{
	if (!description)
		return;
	profile_free(description->profile);
	description_drop_places(description);
	arrfree(description->runs);
	free(description);
}

void description_drop_places(struct description *description)
{
	FOR_EACH(runs, description->runs)
		arrfree(*runs);
}

void run_packer_add(struct run_packer *packer, struct place_run run)
{
	const struct place_run *last = &packer->last;
	uint8_t *at = pack_begin(&packer->bytes, 5);
	pack_near(&at, run.vaddr, last->vaddr + last->size);
	pack_number(&at, run.size);
	pack_number(&at, run.place.file);
	pack_near(&at, run.place.line, last->place.line);
	pack_index(&at, run.place.scope);
	pack_end(packer->bytes, at);
	packer->last = run;
}

struct place description_place_at(const struct description *description, uint32_t function_index,
				  uint64_t vaddr, struct profile *profile)
{
	struct place_run run = { 0 };
	const uint8_t *runs = description->runs[function_index];
	for (const uint8_t *at = runs; at && at < runs + arrlenu(runs);) {
		run.vaddr = unpack_near(&at, run.vaddr + run.size);
		run.size = unpack_number(&at);
		run.place.file = unpack_number(&at);
		run.place.line = unpack_near(&at, run.place.line);
		run.place.scope = unpack_index(&at);
		if (vaddr - run.vaddr >= run.size)
			continue;
		run.place.file =
			profile_add_file(profile, description->profile->files[run.place.file]);
		return run.place;
	}
	return NO_PLACE;
}

static void adopt_names(struct profile *profile, struct proc *proc)
{
	proc->name = profile_string(profile, proc->name);
	FOR_EACH(point, proc->points)
		point->name = profile_string(profile, point->name);
	FOR_EACH(scope, proc->scopes)
		scope->name = profile_string(profile, scope->name);
	FOR_EACH(alias, proc->evidence.aliases)
		*alias = profile_string(profile, *alias);
}

/* The procedures from `first` on are the profile's last, and still in the terms of `part`. */
static void adopt(struct profile *profile, const struct profile *part, uint32_t first)
{
	AUTO(arrfree) uint32_t *files = NULL;
	FOR_EACH(file, part->files)
		arrput(files, profile_add_file(profile, *file));
	for (size_t i = first; i < arrlenu(profile->procs); i++) {
		struct proc *proc = &profile->procs[i];
		proc->object = arrlenu(profile->objects);
		proc_map_files(proc, files);
		adopt_names(profile, proc);
		FOR_EACH(site, proc->sites)
			if (site->callee != NO_INDEX)
				site->callee += first;
	}
	struct object object = { .path = profile_string(profile, part->objects[0].path) };
	object.build_id = profile_string(profile, part->objects[0].build_id);
	arrput(profile->objects, object);
	FOR_EACH(warning, part->warnings)
		profile_warn(profile, "%s", *warning);
	FOR_EACH(function, part->dropped) {
		struct dropped_function dropped = { profile_string(profile, function->name),
						    files[function->file], function->line };
		arrput(profile->dropped, dropped);
	}
}

uint32_t description_add_to(const struct description *description, struct profile *profile)
{
	uint32_t first = arrlenu(profile->procs);
	FOR_EACH(proc, description->profile->procs)
		arrput(profile->procs, proc_copy_code(proc));
	adopt(profile, description->profile, first);
	return first;
}

/* The shorter list joins the longer, so that no large one is there twice. */
uint32_t description_move_to(struct description *description, struct profile *profile)
{
	AUTO(arrfree) struct proc *added = TAKE(description->profile->procs);
	uint32_t first = arrlenu(profile->procs);
	if (first < arrlenu(added)) {
		AUTO(arrfree) struct proc *earlier = profile->procs;
		profile->procs = TAKE(added);
		arrinsn(profile->procs, 0, first);
		for (uint32_t i = 0; i < first; i++)
			profile->procs[i] = earlier[i];
	}
	FOR_EACH(proc, added)
		arrput(profile->procs, *proc);
	adopt(profile, description->profile, first);
	return first;
}

const struct proc *description_proc(const struct description *description, uint32_t function_index)
{
	return &description->profile->procs[function_index];
}
