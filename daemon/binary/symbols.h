/* Function names by address, and those of an ELF file. */
#ifndef PERFVET_BINARY_SYMBOLS_H
#define PERFVET_BINARY_SYMBOLS_H

#include "binary/elf_file.h"

struct symbol {
	uint64_t start; /* a link address */
	uint64_t size; /* 0: it runs up to the next symbol */
	const char *name;
};

/* By start. Symbols at one address keep their order, and a look-up finds the last. */
void symbols_sort(GArray *symbols);

/* In a sorted array. NULL if no symbol covers the address. */
const struct symbol *symbols_find(const GArray *symbols, uint64_t address);

/* NULL if the file is stripped there. The symbol lives as long as the file. */
const struct symbol *symbol_at(struct elf_file *file, uint64_t link_address);

/* False if the file defines no such symbol. */
bool symbol_address(const struct elf_file *file, const char *name, uint64_t *ret);

#endif
