/* Names for the stubs through which a file calls other files. No symbol table has them. */
#ifndef PERFVET_BINARY_PLT_H
#define PERFVET_BINARY_PLT_H

#include "binary/symbols.h"

/*
 * Appends symbols such as "memcpy@plt" to the file's. Whatever part of a PLT cannot be tied to a
 * function is named after its section.
 */
void plt_add_symbols(struct elf_file *file);

#endif
