/*
 * Runs the instructions of one function's call frame information, once for all its addresses.
 * libdw starts over for each address, and refuses rows that the unwinder of GCC accepts.
 */
#ifndef PERFVET_UNWIND_CFI_ROWS_H
#define PERFVET_UNWIND_CFI_ROWS_H

#include <elfutils/libdw.h>

#include "perfdata/cursor.h"
#include "unwind/rule.h"

/* An FDE. The bytes are borrowed from its table. */
struct cfi_entry {
	struct function_bounds function;
	Dwarf_CIE common;
	struct cursor instructions;
};

struct cfi_rows;

/* The rows keep their rules in `rules`, a set from unwind_rules_new(). */
struct cfi_rows *cfi_rows_new(const struct cfi_entry *entry, enum isa isa, GHashTable *rules);
void cfi_rows_free(struct cfi_rows *rows);

/* False if an instruction that comes before the address's row cannot be read. */
bool cfi_rows_find(const struct cfi_rows *rows, uint64_t address, struct unwind_rule *ret);

#endif
