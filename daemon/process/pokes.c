#include "process/pokes.h"

#include "base/search.h"

/* The byte was not there: the code was being allocated or freed. */
#define NO_BYTE (-1)

struct poke {
	uint64_t address;
	uint64_t time;
	int16_t before;
	int16_t after;
};

GArray *pokes_new(void)
{
	return g_array_new(false, false, sizeof(struct poke));
}

void pokes_add(GArray *pokes, uint64_t address, uint64_t time, struct cursor before,
	       struct cursor after)
{
	for (size_t i = 0; i < MAX(before.left, after.left); i++) {
		const struct poke poke = { address + i, time,
					   (int16_t)(i < before.left ? before.at[i] : NO_BYTE),
					   (int16_t)(i < after.left ? after.at[i] : NO_BYTE) };

		g_array_append_val(pokes, poke);
	}
}

static int compare_pokes(const void *left, const void *right)
{
	const struct poke *a = left;
	const struct poke *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->time, b->time);
}

void pokes_sort(GArray *pokes)
{
	g_array_sort(pokes, compare_pokes);
}

static const struct poke *poke_of(const GArray *pokes, size_t position, uint64_t address)
{
	const struct poke *poke =
		position < pokes->len ? &g_array_index(pokes, struct poke, position) : NULL;

	return poke && poke->address == address ? poke : NULL;
}

enum certainty pokes_apply(const GArray *pokes, uint64_t address, struct time_span span,
			   uint8_t *byte)
{
	const struct poke start = { .address = address, .time = span.from_time };
	const size_t passed = PARTITION_POINT(
		i, pokes->len, compare_pokes(&g_array_index(pokes, struct poke, i), &start) <= 0);
	const struct poke *previous = passed > 0 ? poke_of(pokes, passed - 1, address) : NULL;
	const struct poke *next = poke_of(pokes, passed, address);
	int value;

	if (previous)
		value = previous->after;
	else if (next)
		value = next->before;
	else
		return CODE_FIXED;

	if (value == NO_BYTE || (next && next->time <= span.to_time))
		return CODE_UNKNOWN;
	*byte = (uint8_t)value;
	return CODE_POKED;
}
