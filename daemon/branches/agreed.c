#include "branches/agreed.h"

#include <glib.h>

#define FEWEST_BITS 10
#define MOST_BITS 22
/* A look-up that has to try a second slot is a mispredicted branch, so the table stays sparse. */
#define SLOTS_PER_LEG 4

static struct agreed agreed_of_size(unsigned bits)
{
	return (struct agreed){ g_new0(uint64_t, (size_t)1 << bits), bits, 0 };
}

void agreed_init(struct agreed *agreed)
{
	*agreed = agreed_of_size(FEWEST_BITS);
}

void agreed_done(struct agreed *agreed)
{
	g_free(agreed->slots);
}

/* At its largest it forgets, and the legs are judged again. */
static void make_room(struct agreed *agreed)
{
	struct agreed roomier = agreed_of_size(MIN(agreed->bits + 1, MOST_BITS));

	for (size_t i = 0; roomier.bits > agreed->bits && i < (size_t)1 << agreed->bits; i++) {
		if (agreed->slots[i]) {
			*agreed_slot(&roomier, agreed->slots[i]) = agreed->slots[i];
			roomier.count++;
		}
	}
	agreed_done(agreed);
	*agreed = roomier;
}

void agreed_add(struct agreed *agreed, uint64_t fingerprint)
{
	if (agreed->count * SLOTS_PER_LEG >= (size_t)1 << agreed->bits)
		make_room(agreed);
	*agreed_slot(agreed, fingerprint) = fingerprint;
	agreed->count++;
}
