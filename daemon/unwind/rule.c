#include "unwind/rule.h"

#include <dwarf.h>

#define DEEPEST_EXPRESSION 8
#define A64_FIRST_CALLEE_SAVED 19
/* From the stack pointer to regs[0] in the kernel's struct rt_sigframe. */
#define A64_SIGFRAME_REGISTERS 312

static const struct unwind_value unsupported = { .base = BASE_UNSUPPORTED };

static struct unwind_value at_offset(uint64_t base, int64_t offset)
{
	if (base > BASE_CONSTANT || offset != (int32_t)offset)
		return unsupported;
	return (struct unwind_value){ .base = (uint8_t)base, .offset = (int32_t)offset };
}

static struct unwind_value load(struct unwind_value address)
{
	if (address.loaded || address.base >= BASE_CONSTANT)
		return unsupported;
	address.loaded = true;
	return address;
}

static struct unwind_value add(struct unwind_value value, int64_t amount)
{
	if (amount != (int32_t)amount)
		return unsupported;
	if (!value.loaded)
		return at_offset(value.base, value.offset + amount);

	amount += value.addend;
	value.addend = (int16_t)amount;
	return value.addend == amount ? value : unsupported;
}

/* The rule of a PLT tests only the low bits of the address, which every mapping shares. */
static struct unwind_value from_register(uint64_t number, int64_t offset, enum isa isa,
					 uint64_t address)
{
	if (number == program_counter_of(isa))
		return add(at_offset(BASE_CONSTANT, (int64_t)(address & 0xfff)), offset);
	return number < UNWIND_REGISTERS ? at_offset(number, offset) : unsupported;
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
		return at_offset(BASE_CONSTANT, left.offset & right.offset);
	case DW_OP_ge:
		return at_offset(BASE_CONSTANT, left.offset >= right.offset);
	case DW_OP_shl:
		if (right.offset < 0 || right.offset > 31)
			return unsupported;
		return at_offset(BASE_CONSTANT, left.offset * (INT64_C(1) << right.offset));
	default:
		return unsupported;
	}
}

/* False if the operation takes operands from the stack. */
static bool read_operand(const Dwarf_Op *op, enum isa isa, uint64_t address,
			 struct unwind_value *ret)
{
	if (op->atom == DW_OP_call_frame_cfa)
		*ret = at_offset(BASE_CFA, 0);
	else if (op->atom == DW_OP_bregx)
		*ret = from_register(op->number, (int64_t)op->number2, isa, address);
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*ret = from_register(op->atom - DW_OP_breg0, (int64_t)op->number, isa, address);
	else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*ret = at_offset(BASE_CONSTANT, op->atom - DW_OP_lit0);
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*ret = at_offset(BASE_CONSTANT, (int64_t)op->number);
	else
		return false;
	return true;
}

/*
 * Evaluates an expression with the registers left as unknowns. That is enough for what compilers,
 * linkers and C libraries write: realigned stacks, PLTs and signal frames.
 */
static struct unwind_value evaluate(const Dwarf_Op *ops, size_t count, enum isa isa,
				    uint64_t address)
{
	struct unwind_value stack[DEEPEST_EXPRESSION];
	size_t depth = 0;

	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (depth == DEEPEST_EXPRESSION)
			return unsupported;

		if (read_operand(op, isa, address, &stack[depth])) {
			depth++;
		} else if (depth >= 1 && op->atom == DW_OP_plus_uconst) {
			stack[depth - 1] = add(stack[depth - 1], (int64_t)op->number);
		} else if (depth >= 1 && op->atom == DW_OP_deref) {
			stack[depth - 1] = load(stack[depth - 1]);
		} else if (depth >= 2) {
			depth--;
			stack[depth - 1] = combine(op->atom, stack[depth - 1], stack[depth]);
		} else {
			return unsupported;
		}
	}
	return depth ? stack[depth - 1] : unsupported;
}

static bool compile_register(Dwarf_Frame *frame, unsigned number, enum isa isa, uint64_t address,
			     struct unwind_value *ret)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)number, room, &ops, &count) < 0)
		return false;

	if (count == 0)
		*ret = ops ? (struct unwind_value){ .base = BASE_UNDEFINED } : at_offset(number, 0);
	else if (ops[0].atom == DW_OP_regx)
		*ret = from_register(ops[0].number, 0, isa, address);
	else if (ops[count - 1].atom == DW_OP_stack_value)
		*ret = evaluate(ops, count - 1, isa, address);
	else
		*ret = load(evaluate(ops, count, isa, address));
	return true;
}

static void save(struct unwind_rule *rule, unsigned number, struct unwind_value value)
{
	rule->saved[rule->saved_count++] = (struct saved_register){ number, value };
}

bool unwind_rule_compile(Dwarf_Frame *frame, enum isa isa, uint64_t address,
			 struct unwind_rule *ret)
{
	struct unwind_rule rule = { .saved_count = 0 };
	const int return_column = dwarf_frame_info(frame, NULL, NULL, &rule.signal_frame);
	Dwarf_Op *ops;
	size_t count;

	if (return_column < 0 || return_column >= UNWIND_REGISTERS ||
	    dwarf_frame_cfa(frame, &ops, &count) < 0 ||
	    !compile_register(frame, (unsigned)return_column, isa, address, &rule.return_address))
		return false;

	rule.cfa = evaluate(ops, count, isa, address);
	for (unsigned number = isa == ISA_A64 ? A64_FIRST_CALLEE_SAVED : 0;
	     number < program_counter_of(isa); number++) {
		struct unwind_value value;

		if (!compile_register(frame, number, isa, address, &value))
			return false;
		/* libdw calls some registers undefined that a table merely does not mention. */
		if (number != stack_pointer_of(isa) && value.base != BASE_UNDEFINED &&
		    (value.base != number || value.loaded || value.offset))
			save(&rule, number, value);
	}
	*ret = rule;
	return true;
}

struct unwind_rule unwind_rule_for_fixed_frame(enum isa isa, int32_t frame_bytes)
{
	struct unwind_rule rule = { .cfa = at_offset(stack_pointer_of(isa), frame_bytes) };

	if (isa == ISA_A64) {
		rule.return_address =
			frame_bytes ? load(at_offset(A64_SP, 0)) : at_offset(A64_LR, 0);
		return rule;
	}
	rule.cfa = add(rule.cfa, 8);
	rule.return_address = load(at_offset(BASE_CFA, -8));
	if (frame_bytes)
		save(&rule, X86_RBP, load(at_offset(BASE_CFA, -16)));
	return rule;
}

struct unwind_rule unwind_rule_for_frame_record(enum isa isa)
{
	struct unwind_rule rule = { .cfa = at_offset(frame_pointer_of(isa), 16),
				    .return_address = load(at_offset(BASE_CFA, -8)) };

	save(&rule, frame_pointer_of(isa), load(at_offset(BASE_CFA, -16)));
	return rule;
}

struct unwind_rule unwind_rule_for_a64_sigreturn(void)
{
	struct unwind_rule rule = {
		.cfa = load(at_offset(A64_SP, A64_SIGFRAME_REGISTERS + 8 * A64_SP)),
		.return_address = load(at_offset(A64_SP, A64_SIGFRAME_REGISTERS + 8 * A64_PC)),
		.signal_frame = true,
	};

	for (unsigned number = A64_FIRST_CALLEE_SAVED; number <= A64_LR; number++)
		save(&rule, number, load(at_offset(A64_SP, A64_SIGFRAME_REGISTERS + 8 * number)));
	return rule;
}

const struct unwind_value *unwind_rule_saved(const struct unwind_rule *rule, unsigned number)
{
	for (size_t i = 0; i < rule->saved_count; i++)
		if (rule->saved[i].number == number)
			return &rule->saved[i].value;
	return NULL;
}
