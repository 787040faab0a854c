#include "unwind/cfi_expression.h"

#include <dwarf.h>

#define DEEPEST_EXPRESSION 8

static const struct unwind_value unsupported = { .base = BASE_UNSUPPORTED };

uint8_t cfi_take_byte(struct cursor *cursor)
{
	const uint8_t *byte = cursor_take(cursor, 1, 1);

	return byte ? *byte : 0;
}

static uint64_t extend_sign(uint64_t value, unsigned bits)
{
	return bits > 0 && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static uint64_t take_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	unsigned bits = 0;
	uint8_t byte;

	do {
		byte = cfi_take_byte(cursor);
		if (bits < 64) {
			value |= (uint64_t)(byte & 0x7f) << bits;
			bits += 7;
		}
	} while (byte & 0x80);
	return is_signed ? extend_sign(value, bits) : value;
}

uint64_t cfi_take_uleb128(struct cursor *cursor)
{
	return take_leb128(cursor, false);
}

int64_t cfi_take_sleb128(struct cursor *cursor)
{
	return (int64_t)take_leb128(cursor, true);
}

static struct unwind_value add(struct unwind_value value, int64_t amount)
{
	if (amount != (int32_t)amount)
		return unsupported;
	if (!value.loaded)
		return unwind_value_at(value.base, value.offset + amount);

	amount += value.addend;
	value.addend = (int16_t)amount;
	return value.addend == amount ? value : unsupported;
}

static struct unwind_value combine(uint8_t operation, struct unwind_value left,
				   struct unwind_value right)
{
	if (right.base != BASE_CONSTANT)
		return unsupported;
	if (operation == DW_OP_plus || operation == DW_OP_minus)
		return add(left, operation == DW_OP_plus ? right.offset : -(int64_t)right.offset);
	if (left.base != BASE_CONSTANT)
		return unsupported;

	switch (operation) {
	case DW_OP_and:
		return unwind_value_at(BASE_CONSTANT, left.offset & right.offset);
	case DW_OP_ge:
		return unwind_value_at(BASE_CONSTANT, left.offset >= right.offset);
	case DW_OP_shl:
		if (right.offset < 0 || right.offset > 31)
			return unsupported;
		return unwind_value_at(BASE_CONSTANT, left.offset * (INT64_C(1) << right.offset));
	default:
		return unsupported;
	}
}

/* The opcodes go by size, and for each size the unsigned one comes first. */
static int64_t take_constant(struct cursor *code, uint8_t opcode)
{
	const bool is_signed = (opcode - DW_OP_const1u) % 2;
	const unsigned bytes = 1U << (opcode - DW_OP_const1u) / 2;
	uint64_t value = 0;

	if (opcode >= DW_OP_constu)
		return (int64_t)take_leb128(code, is_signed);
	for (unsigned i = 0; i < bytes; i++)
		value |= (uint64_t)cfi_take_byte(code) << 8 * i;
	return (int64_t)(is_signed ? extend_sign(value, 8 * bytes) : value);
}

struct evaluation {
	enum isa isa;
	struct unwind_value program_counter;
	size_t depth;
	struct unwind_value stack[DEEPEST_EXPRESSION];
};

static struct unwind_value take_register(const struct evaluation *evaluation, struct cursor *code,
					 uint64_t number)
{
	const int64_t offset = cfi_take_sleb128(code);

	return number == program_counter_of(evaluation->isa)
		       ? add(evaluation->program_counter, offset)
		       : unwind_value_in_register(number, offset);
}

/* False if the operation takes operands from the stack. */
static bool take_operand(const struct evaluation *evaluation, struct cursor *code, uint8_t opcode,
			 struct unwind_value *ret)
{
	if (opcode == DW_OP_bregx)
		*ret = take_register(evaluation, code, cfi_take_uleb128(code));
	else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)
		*ret = take_register(evaluation, code, opcode - DW_OP_breg0);
	else if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31)
		*ret = unwind_value_at(BASE_CONSTANT, opcode - DW_OP_lit0);
	else if (opcode >= DW_OP_const1u && opcode <= DW_OP_consts)
		*ret = unwind_value_at(BASE_CONSTANT, take_constant(code, opcode));
	else
		return false;
	return true;
}

static struct unwind_value evaluate(struct evaluation *evaluation, struct cursor code)
{
	struct unwind_value *stack = evaluation->stack;
	size_t depth = evaluation->depth;

	while (code.left && !code.overrun && depth < DEEPEST_EXPRESSION) {
		const uint8_t opcode = cfi_take_byte(&code);

		if (take_operand(evaluation, &code, opcode, &stack[depth])) {
			depth++;
		} else if (depth >= 1 && opcode == DW_OP_plus_uconst) {
			stack[depth - 1] = add(stack[depth - 1], (int64_t)cfi_take_uleb128(&code));
		} else if (depth >= 1 && opcode == DW_OP_deref) {
			stack[depth - 1] = unwind_value_load(stack[depth - 1]);
		} else if (depth >= 2) {
			depth--;
			stack[depth - 1] = combine(opcode, stack[depth - 1], stack[depth]);
		} else {
			return unsupported;
		}
		/* An unknown operation may have operands, so what follows it cannot be read. */
		if (stack[depth - 1].base == BASE_UNSUPPORTED)
			return unsupported;
	}
	return depth && !code.left && !code.overrun ? stack[depth - 1] : unsupported;
}

/* The rule of a PLT tests only the low bits of the address, which every mapping shares. */
struct unwind_value cfi_evaluate_cfa(struct cursor expression, enum isa isa, uint64_t address)
{
	struct evaluation evaluation = {
		.isa = isa,
		.program_counter = unwind_value_at(BASE_CONSTANT, (int64_t)(address & 0xfff)),
	};

	return evaluate(&evaluation, expression);
}

struct unwind_value cfi_evaluate_register(struct cursor expression, enum isa isa)
{
	struct evaluation evaluation = { isa, unsupported, 1, { unwind_value_at(BASE_CFA, 0) } };

	return evaluate(&evaluation, expression);
}
