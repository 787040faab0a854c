/* Function names by address, and those of an ELF file. */
#ifndef PERFVET_BINARY_SYMBOLS_H
#define PERFVET_BINARY_SYMBOLS_H

#include "binary/elf_file.h"

struct symbol {
	uint64_t start; /* a link address */
	uint64_t size; /* 0: it runs up to the next symbol */
	const char *name;
	const struct symbol *rival; /* another function that claims some of this code, or NULL */
};

/* For an address before the next symbol. */
static inline bool symbol_covers(const struct symbol *symbol, uint64_t address)
{
	return address >= symbol->start &&
	       (!symbol->size || address - symbol->start < symbol->size);
}

/* By start. Symbols at one address keep their order, and a look-up finds the last. */
void symbols_sort(GArray *symbols);

/* In a sorted array. NULL if no symbol covers the address. */
const struct symbol *symbols_find(const GArray *symbols, uint64_t address);

/*
 * NULL if the file is stripped there. A function has one symbol, which lives as long as the file.
 * It is made when it is first asked for, so only one thread at a time may ask.
 */
const struct symbol *symbol_at(struct elf_file *file, uint64_t link_address);

/* False if the file defines no such symbol. It reads every name. */
bool symbol_address(const struct elf_file *file, const char *name, uint64_t *ret);

void symbol_index_free(struct symbol_index *index);

#endif
