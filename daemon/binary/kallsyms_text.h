/* A kallsyms, of which only the lines near the addresses that are asked for are parsed. */
#ifndef PERFVET_BINARY_KALLSYMS_TEXT_H
#define PERFVET_BINARY_KALLSYMS_TEXT_H

#include "binary/symbol_file.h"

struct kallsyms_text;

/* Errors are those of symbol_text_read(). The descriptor may be closed afterwards. */
int kallsyms_text_open(const struct extent *extent, struct kallsyms_text **ret);
void kallsyms_text_free(struct kallsyms_text *text);
DEFINE_AUTO(kallsyms_text)

/* NULL if the lines that were read so far make it fit for use. It lives as long as `text`. */
const char *kallsyms_text_fault(const struct kallsyms_text *text);

/* These give NULL if there is no such function, or once there is a fault. */
const struct symbol *kallsyms_text_find(struct kallsyms_text *text, uint64_t address);
/* Among the kernel's own functions. It is quick only for the first few, such as _text. */
const struct symbol *kallsyms_text_find_name(struct kallsyms_text *text, const char *name);

#endif
