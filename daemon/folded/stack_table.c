#include "folded/stack_table.h"

#include <stdio.h>

#include "base/each.h"
#include "base/search.h"

static unsigned hash_stack(const void *key)
{
	const struct folded_stack *stack = key;
	uint64_t hash = stack->event->index;

	for (size_t i = 0; i < stack->count; i++)
		hash = hash * 33 + (uintptr_t)stack->labels[i];
	return (unsigned)(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static int stacks_equal(const void *left, const void *right)
{
	const struct folded_stack *a = left;
	const struct folded_stack *b = right;

	return a->count == b->count && a->event == b->event &&
	       memcmp(a->labels, b->labels, a->count * sizeof(void *)) == 0;
}

GHashTable *stack_table_new(void)
{
	return g_hash_table_new_full(hash_stack, stacks_equal, g_free, NULL);
}

static uint64_t saturated_sum(uint64_t a, uint64_t b)
{
	return a + MIN(b, UINT64_MAX - a);
}

void stack_table_add(GHashTable *table, const struct folded_stack *stack)
{
	struct folded_stack *known = g_hash_table_lookup(table, stack);

	if (known)
		known->weight = saturated_sum(known->weight, stack->weight);
	else
		g_hash_table_add(table,
				 g_memdup2(stack, sizeof(*stack) + stack->count * sizeof(void *)));
}

/* The text of all lines can be far larger than the table, so each is made only to be written. */
static int compare_stacks(const void *left, const void *right, void *labels)
{
	const struct folded_stack *a = *(const struct folded_stack *const *)left;
	const struct folded_stack *b = *(const struct folded_stack *const *)right;
	int order = 0;

	for (size_t i = 0; order == 0 && i < MIN(a->count, b->count); i++)
		if (a->labels[i] != b->labels[i])
			order = strcmp(label_final_text(labels, a->labels[i]),
				       label_final_text(labels, b->labels[i]));
	return order ?: COMPARE(a->count, b->count);
}

static void write_line(FILE *stream, struct labels *labels, const struct folded_stack *stack,
		       uint64_t weight)
{
	for (size_t i = 0; i < stack->count; i++) {
		fputs_unlocked(label_final_text(labels, stack->labels[i]), stream);
		fputc_unlocked(i + 1 < stack->count ? ';' : ' ', stream);
	}
	fprintf(stream, "%" PRIu64 "\n", weight);
}

int stack_table_write(GHashTable *table, struct labels *labels, const bool *chosen, int fd)
{
	g_autoptr(GPtrArray) stacks = g_ptr_array_new();
	FILE *stream = fdopen(dup(fd), "w");
	uint64_t weight = 0;
	void *key;

	if (!stream)
		return -errno;

	FOR_EACH_IN_TABLE (table, &key, NULL)
		if (chosen[((const struct folded_stack *)key)->event->index])
			g_ptr_array_add(stacks, key);
	g_ptr_array_sort_with_data(stacks, compare_stacks, labels);

	for (size_t i = 0; i < stacks->len; i++) {
		const struct folded_stack *stack = stacks->pdata[i];

		weight = saturated_sum(weight, stack->weight);
		if (i + 1 < stacks->len &&
		    compare_stacks(&stacks->pdata[i], &stacks->pdata[i + 1], labels) == 0)
			continue;
		write_line(stream, labels, stack, weight);
		weight = 0;
	}

	const bool failed = ferror(stream);

	return fclose(stream) != 0 || failed ? -(errno ?: EIO) : 0;
}
