/*
 * llvm-profgen misreads a whole recording if an empty branch stack comes just before the first full
 * one. This finds the samples that must go so that a repair does not bring that about.
 */
#ifndef PERFVET_REPAIR_LEADING_EMPTIES_H
#define PERFVET_REPAIR_LEADING_EMPTIES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A sample with a branch stack, after its repair. */
struct repaired_stack {
	uint32_t pid;
	uint64_t order; /* its time, or else its place in the file */
	bool empty;
	bool emptied; /* the repair made it so */
};

/* For every stack, in any order, before the next function. The table is to g_free() its values. */
void leading_empties_note(GHashTable *processes, struct repaired_stack stack);

bool leading_empties_include(GHashTable *processes, struct repaired_stack stack);

#endif
