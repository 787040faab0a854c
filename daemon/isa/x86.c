#include "isa/x86_shapes.h"

uint8_t x86_shapes[SHAPE_COUNT];
uint8_t x86_leads[1 << 16];

/* Zydis 4 reads operands in the host's byte order, and Debian has none for big-endian hosts. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__

#include <Zydis/Zydis.h>
#include <string.h>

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

/* In these, the other bits of a REX prefix or the bytes after the shape change the meaning. */
static bool is_told_by_shape(const ZydisDecodedInstruction *decoded, struct x86_shape shape)
{
	const uint8_t opcode = decoded->opcode;

	if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	    decoded->raw.prefix_count != shape.prefix_count)
		return false;
	if (decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
		return opcode != 0x90 || !(decoded->attributes & ZYDIS_ATTRIB_HAS_REX);
	return decoded->opcode_map == ZYDIS_OPCODE_MAP_0F && opcode != 0x1a && opcode != 0x1b &&
	       (opcode < 0x20 || opcode > 0x23);
}

static enum shape_class class_of(const struct instruction *instruction, struct x86_shape shape)
{
	if (instruction->far)
		return SHAPE_UNLISTED;
	if (instruction->kind == INSTRUCTION_PLAIN)
		return instruction->no_op ? SHAPE_NOP : SHAPE_PLAIN;
	if (instruction->kind == INSTRUCTION_INDIRECT)
		return instruction->returns ? SHAPE_RETURN
		       : instruction->call  ? SHAPE_INDIRECT_CALL
					    : SHAPE_INDIRECT_JUMP;
	if (instruction->kind != INSTRUCTION_DIRECT ||
	    (instruction->size != shape.opcode_at + 2 && instruction->size != shape.opcode_at + 5))
		return SHAPE_UNLISTED;
	return instruction->conditional ? SHAPE_CONDITIONAL : SHAPE_DIRECT;
}

static void remember(const uint8_t *bytes, const ZydisDecodedInstruction *decoded,
		     const struct instruction *instruction)
{
	const struct x86_shape shape = x86_shape_of(bytes);
	const bool sib =
		(decoded->attributes & ZYDIS_ATTRIB_HAS_SIB) && decoded->raw.modrm.mod == 0;
	const unsigned length =
		decoded->length - (sib && x86_sib_lacks_base(bytes, shape) ? 4U : 0U);
	const unsigned entry =
		is_told_by_shape(decoded, shape)
			? length | class_of(instruction, shape) | (sib ? SHAPE_SIB : 0U)
			: 1;

	__atomic_store_n(&x86_shapes[shape.index], (uint8_t)entry, __ATOMIC_RELAXED);
	if (shape.opcode_at <= 2)
		__atomic_store_n(&x86_leads[load_u16(bytes, true)],
				 (uint8_t)(shape.index >> 16 << 2 | shape.opcode_at),
				 __ATOMIC_RELAXED);
}

static bool recall(const uint8_t *bytes, struct instruction *ret)
{
	const struct x86_shape shape = x86_shape_of(bytes);
	const uint8_t entry = x86_shape_entry(shape);
	const enum shape_class class = entry & SHAPE_CLASS_BITS;
	const uint8_t *operand = bytes + shape.opcode_at + 1;
	const uint8_t size = (uint8_t)x86_shape_length(bytes, shape, entry);
	int32_t distance;

	if (class == SHAPE_UNLISTED)
		return false;

	*ret = (struct instruction){
		.kind = class <= SHAPE_NOP	? INSTRUCTION_PLAIN
			: class <= SHAPE_DIRECT ? INSTRUCTION_DIRECT
						: INSTRUCTION_INDIRECT,
		.size = size,
		.conditional = class == SHAPE_CONDITIONAL,
		.call = class == SHAPE_INDIRECT_CALL ||
			(class == SHAPE_DIRECT && operand[-1] == 0xe8),
		.returns = class == SHAPE_RETURN,
		.no_op = class == SHAPE_NOP,
	};
	memcpy(&distance, operand, sizeof(distance));
	if (ret->kind == INSTRUCTION_DIRECT)
		ret->displacement =
			size + (int64_t)(size == shape.opcode_at + 2 ? (int8_t)*operand : distance);
	return true;
}

bool x86_decode(bool long_mode, const uint8_t *bytes, size_t size, struct instruction *ret)
{
	const bool has_shape = long_mode && size >= INSTRUCTION_MAX_BYTES;
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	if (has_shape && recall(bytes, ret))
		return true;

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
	if (has_shape)
		remember(bytes, &decoded, ret);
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
