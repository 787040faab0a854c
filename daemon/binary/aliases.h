/* Several names at one address: one function's aliases, or functions that were folded into one. */
#ifndef PERFVET_BINARY_ALIASES_H
#define PERFVET_BINARY_ALIASES_H

#include "binary/symbols.h"

struct alias {
	const char *name;
	uint64_t size;
	bool weak;
};

/*
 * The symbol with the best of at least one name. It has a rival if another name seems to be that
 * of another function. One g_free() frees both.
 */
struct symbol *aliases_settle(uint64_t start, const struct alias *aliases, size_t count);

#endif
