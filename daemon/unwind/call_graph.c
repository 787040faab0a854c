#include "unwind/call_graph.h"

#define LARGEST_FUNCTION_BYTES (1 << 20)

/* The ways out of one function. */
struct exits {
	bool may_tail_call;
	GArray *calls; /* the link addresses of their targets */
	GArray *tail_calls;
};

static void destroy_exits(void *data)
{
	struct exits *exits = data;

	g_array_unref(exits->calls);
	g_array_unref(exits->tail_calls);
	g_free(exits);
}

/* A tail call gives up the frame first. Jumps through a table or to cold code do not. */
static bool has_frame_at(struct frame_tables *tables, uint64_t address)
{
	struct frame_description description;

	return frame_tables_describe(tables, address, &description) &&
	       description.frame_pointer == FRAME_POINTER_SET;
}

/* False unless instructions fill the function exactly. */
static bool list_exits(struct frame_tables *tables, struct function_bounds function,
		       struct exits *exits)
{
	uint64_t address = function.start;
	struct file_instruction at;

	for (; address < function.end && file_code_decode(tables->file, address, &at);
	     address += at.instruction.size) {
		const uint64_t target = address + (uint64_t)at.instruction.displacement;
		const bool direct = at.instruction.kind == INSTRUCTION_DIRECT;

		if (direct && at.instruction.call)
			g_array_append_val(exits->calls, target);
		if (!instruction_is_branch(&at.instruction) || at.instruction.call ||
		    at.instruction.returns ||
		    (direct && target - function.start < function.end - function.start) ||
		    has_frame_at(tables, address))
			continue;

		exits->may_tail_call = true;
		if (direct)
			g_array_append_val(exits->tail_calls, target);
	}
	return address == function.end;
}

static const struct exits *exits_of(struct sampled_binary *binary, uint64_t start)
{
	struct function_bounds function;
	struct exits *exits;

	if (!binary->exits)
		binary->exits = g_hash_table_new_full(NULL, NULL, NULL, destroy_exits);
	if ((exits = g_hash_table_lookup(binary->exits, GSIZE_TO_POINTER(start))))
		return exits;

	exits = g_new0(struct exits, 1);
	exits->calls = g_array_new(false, false, sizeof(uint64_t));
	exits->tail_calls = g_array_new(false, false, sizeof(uint64_t));
	if (!frame_tables_function(&binary->tables, start, &function) || function.start != start ||
	    function.end - start > LARGEST_FUNCTION_BYTES ||
	    !list_exits(&binary->tables, function, exits))
		exits->may_tail_call = true;
	g_hash_table_insert(binary->exits, GSIZE_TO_POINTER(start), exits);
	return exits;
}

bool function_may_tail_call(struct sampled_binary *binary, uint64_t start)
{
	return exits_of(binary, start)->may_tail_call;
}

static bool any_lies_in(const GArray *targets, struct function_bounds bounds)
{
	for (size_t i = 0; i < targets->len; i++)
		if (g_array_index(targets, uint64_t, i) - bounds.start < bounds.end - bounds.start)
			return true;
	return false;
}

bool function_calls(struct sampled_binary *binary, uint64_t start, struct function_bounds callee)
{
	const GArray *calls = exits_of(binary, start)->calls;
	bool found = any_lies_in(calls, callee);

	for (size_t i = 0; !found && i < calls->len; i++)
		found = any_lies_in(exits_of(binary, g_array_index(calls, uint64_t, i))->tail_calls,
				    callee);
	return found;
}
