/* Numbers pairs of pooled texts, from 0 in the order that they are first seen. */
#ifndef PERFVET_REPORT_READ_PAIRS_H
#define PERFVET_REPORT_READ_PAIRS_H

#include "report/read/pool.h"

struct pair {
	const char *name;
	const char *value;
	uint32_t number;
};

struct pairs {
	GHashTable *set;
	GPtrArray *all;
};

void pairs_init(struct pairs *pairs);
void pairs_done(struct pairs *pairs);

uint32_t pairs_number(struct pairs *pairs, const char *name, const char *value);

static inline const struct pair *pairs_at(const struct pairs *pairs, uint32_t number)
{
	return pairs->all->pdata[number];
}

static inline uint32_t pairs_count(const struct pairs *pairs)
{
	return pairs->all->len;
}

/* By their texts, so that no order in a report depends on the order of its input. */
int pair_compare(const struct pair *a, const struct pair *b);

#endif
