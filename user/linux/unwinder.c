#include "linux/unwinder.h"

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			      const char *path, const char *link, GElf_Word checksum, char **found)
{
	(void)module, (void)data, (void)name, (void)base;
	(void)path, (void)link, (void)checksum, (void)found;
	return -1;
}

static Dwfl *list_files(int tid)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_linux_proc_find_elf,
						  .find_debuginfo = find_no_debug_file };
	AUTO(dwfl_end) Dwfl *dwfl = dwfl_begin(&callbacks);
	if (!dwfl || dwfl_linux_proc_report(dwfl, tid) || dwfl_report_end(dwfl, NULL, NULL))
		return NULL;
	return TAKE(dwfl);
}

Dwfl *unwinder_open(int tid)
{
	AUTO(dwfl_end) Dwfl *dwfl = list_files(tid);
	return dwfl && !dwfl_linux_proc_attach(dwfl, tid, true) ? TAKE(dwfl) : NULL;
}

bool unwinder_knows_signal_frame(int tid, uint64_t address)
{
	AUTO(dwfl_end) Dwfl *dwfl = list_files(tid);
	Dwfl_Module *module = dwfl ? dwfl_addrmodule(dwfl, address) : NULL;
	Dwarf_Addr bias;
	Dwarf_CFI *tables = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
	AUTO(free) Dwarf_Frame *frame = NULL;
	bool is_signal_frame = false;
	if (tables && !dwarf_cfi_addrframe(tables, address - bias, &frame))
		dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	return is_signal_frame;
}
