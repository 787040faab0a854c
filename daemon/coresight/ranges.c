#include "coresight/ranges.h"

static void contradict(struct ranges *ranges, uint32_t index, enum conflict conflict,
		       uint64_t address, uint64_t traced)
{
	const struct address_range *addresses =
		&source_range_at(ranges->source, address)->addresses;
	struct contradiction found = {
		.conflict = conflict,
		.where = source_location(ranges->source, index),
		.expected = ranges->expected,
		.traced = traced,
		.backwards = conflict == CONFLICT_OTHER_ADDRESS && traced < ranges->expected,
	};

	if (ranges->off_path || !addresses->has_code)
		return;

	found.bias = addresses->window.bias;
	found.where.known |= PV_AT_ADDRESS;
	found.where.address = address;
	found.where.mapping = addresses->mapping;
	source_contradict(ranges->source, &found);
	ranges->off_path = true;
}

/* A plain instruction stands for one that is not known. */
static struct instruction instruction_at(struct ranges *ranges, ocsd_isa isa, uint64_t address)
{
	const struct address_range *addresses =
		&source_range_at(ranges->source, address)->addresses;
	struct instruction instruction;

	if (!addresses->has_code ||
	    code_decode(&addresses->window,
			isa == ocsd_isa_aarch64 ? ISA_A64
			: isa == ocsd_isa_arm	? ISA_A32
						: ISA_T32,
			address, ranges->source->time_span, &instruction) == CODE_UNKNOWN)
		return (struct instruction){ 0 };
	return instruction;
}

static void judge_last_instruction(struct ranges *ranges)
{
	const ocsd_generic_trace_elem *range = &ranges->held;
	const uint64_t last = range->en_addr - range->last_instr_sz;
	const bool direct = range->last_i_type == OCSD_INSTR_BR;
	const bool branch = direct || range->last_i_type == OCSD_INSTR_BR_INDIRECT;
	const struct instruction found =
		direct ? instruction_at(ranges, range->isa, last) : (struct instruction){ 0 };
	const bool decoded = found.kind == INSTRUCTION_DIRECT;
	const bool relocated = decoded && found.target_unknown;
	const uint64_t target = decoded ? last + (uint64_t)found.displacement : 0;

	/* An IT block makes any Thumb instruction conditional. */
	if (branch && !range->last_instr_exec && !range->last_instr_cond && !relocated &&
	    range->isa != ocsd_isa_thumb2 && target != range->en_addr)
		contradict(ranges, ranges->held_index, CONFLICT_NOT_TAKEN, last, 0);

	/* The decoder follows a branch that a module's loader filled in to the wrong place. */
	ranges->off_path |= relocated && range->last_instr_exec;
	ranges->expected = branch && range->last_instr_exec ? target : range->en_addr;
	ranges->expected_by = last;
	ranges->expecting = branch && (!range->last_instr_exec || (decoded && !relocated));
}

static void judge_held(struct ranges *ranges, bool cut_short)
{
	const ocsd_generic_trace_elem *range = &ranges->held;

	if (!ranges->holding)
		return;

	ranges->holding = false;
	if (cut_short || (ranges->suspended && ranges->held_index == ranges->suspended_index)) {
		ranges->expecting = false;
		return;
	}
	if (ranges->expecting && range->st_addr != ranges->expected) {
		contradict(ranges, ranges->held_index, CONFLICT_OTHER_ADDRESS, ranges->expected_by,
			   range->st_addr);
		/* Only a stated address can have moved the decoder, so it is right again. */
		ranges->off_path = false;
	}
	judge_last_instruction(ranges);
}

void ranges_flush(struct ranges *ranges)
{
	judge_held(ranges, false);
	if (ranges->in_data)
		contradict(ranges, ranges->data_index, CONFLICT_RAN_INTO_DATA, ranges->data_address,
			   0);
	ranges->in_data = false;
}

void ranges_gap(struct ranges *ranges)
{
	ranges_flush(ranges);
	ranges->located = false;
	ranges->expecting = false;
	ranges->off_path = false;
	source_stop_clock(ranges->source);
}

static void take_range(struct ranges *ranges, uint32_t index, const ocsd_generic_trace_elem *range)
{
	struct flow_source *source = ranges->source;
	const struct trace_probe *probe = source->verifier->observer->probe;
	const struct address_range *addresses;

	ranges_flush(ranges);
	addresses = &source_range_at(source, range->st_addr)->addresses;
	ranges->holding = true;
	ranges->held = *range;
	ranges->held_index = index;
	ranges->located = true;
	ranges->has_code = true;
	ranges->mapping = addresses->mapping;
	ranges->kernel = addresses->kernel;
	source->instructions += range->num_instr_range;
	if (probe)
		probe->range(probe->context, source->view.cpu, range->st_addr, range->en_addr);
}

static void take_missing_code(struct ranges *ranges, uint32_t index, uint64_t address)
{
	const struct traced_range *traced = source_range_at(ranges->source, address);

	ranges->located = true;
	ranges->mapping = traced->addresses.mapping;
	ranges->kernel = traced->addresses.kernel;
	ranges->has_code =
		traced->blocks && address % 4 == 0 &&
		blocks_is_undefined(traced->blocks, address - traced->addresses.window.bias);
	ranges->in_data = ranges->has_code && !ranges->off_path;
	ranges->data_index = index;
	ranges->data_address = address;

	/* The calls that it misses now leave its return stack wrong, with no sign of it. */
	ranges->off_path = ranges->unit->return_stack && !ranges->in_data;
}

/* The decoder walks towards the return address through anything, and may never get there. */
static void take_exception(struct ranges *ranges, uint32_t index,
			   const ocsd_generic_trace_elem *exception)
{
	const bool walked = ranges->held.elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE &&
			    index == ranges->held_index && unit_is_etm4(ranges->unit);

	if (walked && exception->en_addr < ranges->held.st_addr)
		ranges->source->instructions -= ranges->held.num_instr_range;
	ranges->in_data &= index != ranges->data_index;
	judge_held(ranges, index == ranges->held_index);
	ranges_flush(ranges);
	ranges->held.num_instr_range = 0;
}

void ranges_take(struct ranges *ranges, uint32_t index, const ocsd_generic_trace_elem *element)
{
	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(ranges, index, element);
		return;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
	case OCSD_GEN_TRC_ELEM_EO_TRACE:
		ranges_gap(ranges);
		return;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		judge_held(ranges, index == ranges->held_index &&
					   ranges->held.last_i_type == OCSD_INSTR_OTHER);
		ranges_flush(ranges);
		take_missing_code(ranges, index, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		take_exception(ranges, index, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
	case OCSD_GEN_TRC_ELEM_MEMTRANS:
		ranges_flush(ranges);
		break;
	default:
		return;
	}
	ranges->expecting = false;
}
