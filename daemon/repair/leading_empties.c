#include "repair/leading_empties.h"

#define NEVER UINT64_MAX

struct first_stacks {
	uint64_t full;
	uint64_t emptied;
};

void leading_empties_note(GHashTable *processes, struct repaired_stack stack)
{
	struct first_stacks *first = g_hash_table_lookup(processes, GUINT_TO_POINTER(stack.pid));

	if (!first) {
		first = g_memdup2(&(struct first_stacks){ NEVER, NEVER }, sizeof(*first));
		g_hash_table_insert(processes, GUINT_TO_POINTER(stack.pid), first);
	}
	if (!stack.empty)
		first->full = MIN(first->full, stack.order);
	else if (stack.emptied)
		first->emptied = MIN(first->emptied, stack.order);
}

bool leading_empties_include(GHashTable *processes, struct repaired_stack stack)
{
	const struct first_stacks *first =
		stack.empty ? g_hash_table_lookup(processes, GUINT_TO_POINTER(stack.pid)) : NULL;

	return first && first->full != NEVER && first->emptied <= first->full &&
	       stack.order <= first->full;
}
