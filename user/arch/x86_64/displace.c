#include "arch/x86_64/displace.h"

#include "arch/x86_64/encoding.h"

#include <string.h>

enum {
	REX_B = 1,
	MODRM_REG = 0x38,
	MODRM_BASE_AND_32_BITS = 0x80,
};

static bool is_legacy_prefix(uint8_t byte)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					    0x66, 0x67, 0xf0, 0xf2, 0xf3 };
	return memchr(prefixes, byte, sizeof(prefixes));
}

enum reg insn_displace(const struct insn *insn, uint8_t *code)
{
	if (!insn->rip_offset)
		return REG_NONE;
	/* Such an instruction names one more register at most, and implies neither of these. */
	enum reg base = (insn->reads | insn->writes) & REG_BIT(REG_SI) ? REG_DI : REG_SI;
	for (uint8_t *byte = code; is_legacy_prefix(*byte) || (*byte & 0xf0) == REX; byte++)
		if ((*byte & 0xf0) == REX)
			*byte &= ~REX_B;
	uint8_t *modrm = &code[insn->rip_offset - 1];
	*modrm = MODRM_BASE_AND_32_BITS | (*modrm & MODRM_REG) | base;
	return base;
}
