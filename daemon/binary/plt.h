/* Names for the stubs through which a file calls other files. No symbol table has them. */
#ifndef PERFVET_BINARY_PLT_H
#define PERFVET_BINARY_PLT_H

#include "binary/symbols.h"

struct plt *plt_new(const struct elf_file *file);
void plt_free(struct plt *plt);

/*
 * A symbol such as "memcpy@plt", or NULL outside the stubs. Whatever part of a PLT cannot be tied
 * to a function is named after its section.
 */
const struct symbol *plt_symbol_at(struct plt *plt, uint64_t link_address);

#endif
