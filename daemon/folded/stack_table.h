/* Each distinct stack once, with the weight of its samples. */
#ifndef PERFVET_FOLDED_STACK_TABLE_H
#define PERFVET_FOLDED_STACK_TABLE_H

#include "folded/labels.h"

struct folded_stack {
	uint64_t weight;
	const struct pv_event *event;
	size_t count;
	const struct label *labels[]; /* outermost first */
};

/* A set of those. */
GHashTable *stack_table_new(void);

/* Adds the weight to that of the same stack, or else a copy. */
void stack_table_add(GHashTable *table, const struct folded_stack *stack);

/* Writes the stacks of the events that are `chosen` by their index, sorted. Returns -errno. */
int stack_table_write(GHashTable *table, struct labels *labels, const bool *chosen, int fd);

#endif
