#include "unwind/cfi_rows.h"

#include <dwarf.h>

#include "base/search.h"
#include "unwind/cfi_expression.h"

#define MOST_REMEMBERED_STATES 16 /* compilers nest none */
#define OPCODE_WITH_OPERAND 0xc0
#define CFA_AARCH64_NEGATE_RA_STATE_WITH_PC 0x2c

struct cfi_row {
	uint64_t start; /* from the start of the function */
	const struct unwind_rule *rule; /* NULL from where the instructions cannot be read */
	struct cursor cfa_expression; /* if not empty, it replaces the rule's CFA */
};

struct cfi_rows {
	enum isa isa;
	uint64_t function_start;
	GArray *list; /* struct cfi_row, sorted; the first starts at 0 */
};

struct frame_state {
	uint64_t cfa_register;
	int64_t cfa_offset;
	struct cursor cfa_expression; /* if not empty, those two are dormant */
	struct unwind_value registers[UNWIND_REGISTERS];
};

struct interpreter {
	const Dwarf_CIE *common;
	struct cfi_rows *rows;
	GHashTable *rules;
	struct cursor code;
	uint64_t location;
	struct frame_state state;
	struct frame_state initial;
	size_t remembered_count;
	struct frame_state remembered[MOST_REMEMBERED_STATES];
};

static const struct unwind_value undefined = { .base = BASE_UNDEFINED };

static void add_row(struct interpreter *in)
{
	const enum isa isa = in->rows->isa;
	const struct frame_state *state = &in->state;
	struct cfi_row row = { .start = in->location, .cfa_expression = state->cfa_expression };
	struct unwind_rule rule = {
		.cfa = unwind_value_in_register(state->cfa_register, state->cfa_offset),
		.return_address = state->registers[in->common->return_address_register],
		.signal_frame = strchr(in->common->augmentation, 'S'),
	};

	for (unsigned number = isa == ISA_A64 ? A64_FIRST_CALLEE_SAVED : 0;
	     number < program_counter_of(isa); number++) {
		const struct unwind_value value = state->registers[number];

		if (number != stack_pointer_of(isa) && value.base != BASE_UNDEFINED &&
		    (value.base != number || value.loaded || value.offset))
			unwind_rule_save(&rule, number, value);
	}
	row.rule = unwind_rules_intern(in->rules, &rule);
	g_array_append_val(in->rows->list, row);
}

static bool advance(struct interpreter *in, uint64_t units)
{
	uint64_t bytes;

	if (in->code.overrun ||
	    __builtin_mul_overflow(units, in->common->code_alignment_factor, &bytes) ||
	    bytes > UINT64_MAX - in->location)
		return false;
	if (bytes)
		add_row(in);
	in->location += bytes;
	return true;
}

static int64_t take_factored(struct interpreter *in, bool is_signed)
{
	const uint64_t units =
		is_signed ? (uint64_t)cfi_take_sleb128(&in->code) : cfi_take_uleb128(&in->code);

	return (int64_t)(units * (uint64_t)in->common->data_alignment_factor);
}

static struct cursor take_expression(struct interpreter *in)
{
	return cursor_slice(&in->code, cfi_take_uleb128(&in->code));
}

/* Takes the operands that follow the register's number. */
static struct unwind_value take_register_rule(struct interpreter *in, uint8_t opcode,
					      uint64_t number)
{
	const enum isa isa = in->rows->isa;

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return unwind_value_load(unwind_value_at(
			BASE_CFA, take_factored(in, opcode == DW_CFA_offset_extended_sf)));
	case DW_CFA_GNU_negative_offset_extended:
		return unwind_value_load(
			unwind_value_at(BASE_CFA, (int64_t) - (uint64_t)take_factored(in, false)));
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return unwind_value_at(BASE_CFA, take_factored(in, opcode == DW_CFA_val_offset_sf));
	case DW_CFA_register:
		return unwind_value_in_register(cfi_take_uleb128(&in->code), 0);
	case DW_CFA_expression:
		return unwind_value_load(cfi_evaluate_register(take_expression(in), isa));
	case DW_CFA_val_expression:
		return cfi_evaluate_register(take_expression(in), isa);
	case DW_CFA_same_value:
		return unwind_value_in_register(number, 0);
	case DW_CFA_restore_extended:
		return number < UNWIND_REGISTERS ? in->initial.registers[number] : undefined;
	default:
		return undefined;
	}
}

static void define_register(struct interpreter *in, uint8_t opcode, uint64_t number)
{
	const struct unwind_value value = take_register_rule(in, opcode, number);

	if (number < UNWIND_REGISTERS)
		in->state.registers[number] = value;
}

/*
 * DWARF allows a change of the register or the offset alone only while no expression is in force.
 * Assembly such as libgcrypt's does it anyway, and means the other to be as it was before.
 */
static void define_cfa(struct interpreter *in, uint8_t opcode)
{
	struct frame_state *state = &in->state;

	if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf) {
		state->cfa_register = cfi_take_uleb128(&in->code);
		state->cfa_expression = (struct cursor){ .left = 0 };
	}
	if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
		state->cfa_offset = take_factored(in, true);
	else if (opcode != DW_CFA_def_cfa_register)
		state->cfa_offset = (int64_t)cfi_take_uleb128(&in->code);
}

static bool run_extended(struct interpreter *in, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_advance_loc1:
		return advance(in, cfi_take_byte(&in->code));
	case DW_CFA_advance_loc2:
		return advance(in, cursor_u16(&in->code));
	case DW_CFA_advance_loc4:
		return advance(in, cursor_u32(&in->code));
	case DW_CFA_offset_extended ... DW_CFA_register:
	case DW_CFA_expression ... DW_CFA_offset_extended_sf:
	case DW_CFA_val_offset ... DW_CFA_val_expression:
	case DW_CFA_GNU_negative_offset_extended:
		define_register(in, opcode, cfi_take_uleb128(&in->code));
		return true;
	case DW_CFA_def_cfa ... DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_sf ... DW_CFA_def_cfa_offset_sf:
		define_cfa(in, opcode);
		return true;
	case DW_CFA_def_cfa_expression:
		in->state.cfa_expression = take_expression(in);
		return in->state.cfa_expression.left > 0;
	case DW_CFA_remember_state:
		if (in->remembered_count == MOST_REMEMBERED_STATES)
			return false;
		in->remembered[in->remembered_count++] = in->state;
		return true;
	case DW_CFA_restore_state:
		if (in->remembered_count == 0)
			return false;
		in->state = in->remembered[--in->remembered_count];
		return true;
	case DW_CFA_GNU_args_size:
		cfi_take_uleb128(&in->code);
		return true;
	default: /* Signatures are stripped from any return address, whatever the table says. */
		return opcode == DW_CFA_nop || opcode == DW_CFA_AARCH64_negate_ra_state ||
		       opcode == CFA_AARCH64_NEGATE_RA_STATE_WITH_PC;
	}
}

static bool run(struct interpreter *in, struct cursor code)
{
	bool readable = true;

	for (in->code = code; readable && in->code.left && !in->code.overrun;) {
		const uint8_t opcode = cfi_take_byte(&in->code);
		const uint8_t operand = opcode & (uint8_t)~OPCODE_WITH_OPERAND;

		if (opcode >= DW_CFA_restore)
			define_register(in, DW_CFA_restore_extended, operand);
		else if (opcode >= DW_CFA_offset)
			define_register(in, DW_CFA_offset_extended, operand);
		else if (opcode >= DW_CFA_advance_loc)
			readable = advance(in, operand);
		else
			readable = run_extended(in, opcode);
	}
	return readable && !in->code.overrun;
}

static bool run_entry(struct interpreter *in, const struct cfi_entry *entry)
{
	const Dwarf_CIE *common = &entry->common;
	const struct cursor initial = {
		.at = common->initial_instructions,
		.left = (size_t)(common->initial_instructions_end - common->initial_instructions),
	};

	in->state.cfa_register = BASE_UNSUPPORTED;
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		in->state.registers[number] = number < program_counter_of(in->rows->isa)
						      ? unwind_value_in_register(number, 0)
						      : undefined;
	in->initial = in->state;
	if (common->return_address_register >= UNWIND_REGISTERS || !run(in, initial))
		return false;
	in->initial = in->state;
	return run(in, entry->instructions);
}

struct cfi_rows *cfi_rows_new(const struct cfi_entry *entry, enum isa isa, GHashTable *rules)
{
	struct cfi_rows *rows = g_new(struct cfi_rows, 1);
	struct interpreter in = { .common = &entry->common, .rows = rows, .rules = rules };

	*rows = (struct cfi_rows){ isa, entry->function.start,
				   g_array_new(false, false, sizeof(struct cfi_row)) };
	if (run_entry(&in, entry))
		add_row(&in);
	else
		g_array_append_vals(rows->list, &(struct cfi_row){ .start = in.location }, 1);
	return rows;
}

void cfi_rows_free(struct cfi_rows *rows)
{
	if (!rows)
		return;

	g_array_unref(rows->list);
	g_free(rows);
}

bool cfi_rows_find(const struct cfi_rows *rows, uint64_t address, struct unwind_rule *ret)
{
	const struct cfi_row *first = &g_array_index(rows->list, struct cfi_row, 0);
	const struct cfi_row *row =
		first + PARTITION_POINT(i, rows->list->len - 1,
					first[i + 1].start <= address - rows->function_start);

	if (!row->rule)
		return false;

	*ret = *row->rule;
	if (row->cfa_expression.left)
		ret->cfa = cfi_evaluate_cfa(row->cfa_expression, rows->isa, address);
	return true;
}
