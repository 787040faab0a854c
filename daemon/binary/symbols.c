#include "binary/symbols.h"

#include "base/search.h"

static int compare_starts(const void *left, const void *right)
{
	const struct symbol *a = left;
	const struct symbol *b = right;

	return COMPARE(a->start, b->start);
}

void symbols_sort(GArray *symbols)
{
	const struct symbol *list = (const void *)symbols->data;

	/* Most lists come sorted. */
	for (size_t i = 1; i < symbols->len; i++) {
		if (list[i - 1].start > list[i].start) {
			g_array_sort(symbols, compare_starts);
			return;
		}
	}
}

const struct symbol *symbols_find(const GArray *symbols, uint64_t address)
{
	const struct symbol *list = (const void *)symbols->data;
	const size_t begun = PARTITION_POINT(i, symbols->len, list[i].start <= address);

	return begun && symbol_covers(&list[begun - 1], address) ? &list[begun - 1] : NULL;
}
