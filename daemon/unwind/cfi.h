/* One table of call frame information, .eh_frame or .debug_frame, read through libdw. */
#ifndef PERFVET_UNWIND_CFI_H
#define PERFVET_UNWIND_CFI_H

#include "process/elf_file.h"
#include "unwind/rule.h"

/* Link addresses. The end is exclusive. */
struct function_bounds {
	uint64_t start;
	uint64_t end;
};

struct cfi;

/* These return NULL if the file has no such table. A damaged one is returned, and says so. */
struct cfi *cfi_open_eh_frame(const struct elf_file *file);
struct cfi *cfi_open_debug_frame(const struct elf_file *file);
void cfi_free(struct cfi *cfi);

/* What is wrong with the table, or NULL. A damaged table covers no address. */
const char *cfi_damage(const struct cfi *cfi);

/* NULL if no entry covers the address. */
const struct function_bounds *cfi_function_at(const struct cfi *cfi, uint64_t address);

/* For an address that an entry covers. If this fails, the table is damaged from then on. */
bool cfi_rule_at(struct cfi *cfi, uint64_t address, struct unwind_rule *ret);

#endif
