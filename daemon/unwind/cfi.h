/* One table of call frame information, .eh_frame or .debug_frame. */
#ifndef PERFVET_UNWIND_CFI_H
#define PERFVET_UNWIND_CFI_H

#include "binary/elf_file.h"
#include "unwind/rule.h"

struct cfi;

/* These return NULL if the file has no such table. A damaged one is returned, and says so. */
struct cfi *cfi_open_eh_frame(const struct elf_file *file);
struct cfi *cfi_open_debug_frame(const struct elf_file *file);
void cfi_free(struct cfi *cfi);

/* What is wrong with the table's structure, or NULL. A damaged table covers no address. */
const char *cfi_damage(const struct cfi *cfi);

/* False if no entry covers the address. With .eh_frame_hdr, only that entry is read. */
bool cfi_function_at(struct cfi *cfi, uint64_t address, struct function_bounds *ret);

/* False if there is no rule that can be read, which says nothing about other functions. */
bool cfi_rule_at(struct cfi *cfi, uint64_t address, struct unwind_rule *ret);

#endif
