#include "isa/instruction.h"

/* Zydis 4 reads operands in the host's byte order, and Debian has none for big-endian hosts. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__

#include <Zydis/Zydis.h>

const bool x86_supported = true;

static enum instruction_kind kind_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_XABORT:
	case ZYDIS_MNEMONIC_XBEGIN:
	case ZYDIS_MNEMONIC_XEND:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_ENCLU:
		return INSTRUCTION_TRAP;
	default:
		break;
	}

	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_RET:
		return decoded->raw.imm[0].is_relative ? INSTRUCTION_DIRECT : INSTRUCTION_INDIRECT;
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSRET:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_VTX:
		return INSTRUCTION_TRAP;
	default:
		return INSTRUCTION_PLAIN;
	}
}

/* These leave the program's flow in some states of the processor, and fall through in others. */
static bool may_transfer_far(ZydisMnemonic mnemonic)
{
	return mnemonic == ZYDIS_MNEMONIC_VMLAUNCH || mnemonic == ZYDIS_MNEMONIC_VMRESUME ||
	       mnemonic == ZYDIS_MNEMONIC_VMCALL || mnemonic == ZYDIS_MNEMONIC_ENCLU ||
	       mnemonic == ZYDIS_MNEMONIC_RSM || mnemonic == ZYDIS_MNEMONIC_UIRET;
}

static bool is_far(const ZydisDecodedInstruction *decoded)
{
	const ZydisInstructionCategory category = decoded->meta.category;

	return category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_SYSRET ||
	       category == ZYDIS_CATEGORY_INTERRUPT ||
	       decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	       (category == ZYDIS_CATEGORY_RET && decoded->mnemonic != ZYDIS_MNEMONIC_RET) ||
	       may_transfer_far(decoded->mnemonic);
}

bool x86_decode(bool long_mode, const uint8_t *bytes, size_t size, struct instruction *ret)
{
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder,
			 long_mode ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 long_mode ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)))
		return false;

	*ret = (struct instruction){
		.kind = kind_of(&decoded),
		.size = decoded.length,
		.conditional = decoded.meta.category == ZYDIS_CATEGORY_COND_BR,
		.call = decoded.meta.category == ZYDIS_CATEGORY_CALL,
		.returns = decoded.meta.category == ZYDIS_CATEGORY_RET,
		.no_op = decoded.mnemonic == ZYDIS_MNEMONIC_NOP,
		.far = is_far(&decoded),
		.may_fall_through = may_transfer_far(decoded.mnemonic),
		.undefined = decoded.mnemonic == ZYDIS_MNEMONIC_UD0 ||
			     decoded.mnemonic == ZYDIS_MNEMONIC_UD1 ||
			     decoded.mnemonic == ZYDIS_MNEMONIC_UD2,
	};
	if (ret->kind == INSTRUCTION_DIRECT)
		ret->displacement = decoded.length + decoded.raw.imm[0].value.s;
	return true;
}

#else

const bool x86_supported = false;

bool x86_decode(bool long_mode, const uint8_t *bytes, size_t size, struct instruction *ret)
{
	(void)long_mode;
	(void)bytes;
	(void)size;
	(void)ret;
	return false;
}

#endif
