/* Several names at one address: one function's aliases, or functions that were folded into one. */
#ifndef PERFVET_BINARY_ALIASES_H
#define PERFVET_BINARY_ALIASES_H

#include "binary/symbols.h"

/* An entry of a symbol table. */
struct alias {
	const char *name;
	uint64_t start;
	uint64_t size;
	uint64_t section_end;
	bool weak;
};

/*
 * The symbol with the best of at least one name, all with one start. It has a rival if another name
 * seems to be that of another function. Free the rival with g_free().
 */
struct symbol aliases_settle(const struct alias *aliases, size_t count);

#endif
