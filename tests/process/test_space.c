/* Look-ups in families of forked address spaces, held to a search of every ancestor. */
#include "builder/dice.h"
#include "process/space.h"
#include "support/test.h"

#define SPACES 400
#define MAPPINGS 1200
#define PAGES 512
#define PAGE_BYTES 4096

struct family {
	struct space *spaces[SPACES];
	size_t parents[SPACES];
	size_t mappings_at_fork[SPACES];
	size_t space_count;
	struct pv_mapping mappings[MAPPINGS]; /* `pid` is the index of the space */
	size_t mapping_count;
};

/* Mostly the newest, which makes long chains with side branches. */
static size_t pick_space(const struct family *family, struct dice *dice)
{
	if (dice_below(dice, 16) > 0)
		return family->space_count - 1;
	return dice_below(dice, (uint32_t)family->space_count);
}

static void grow(struct family *family, struct dice *dice)
{
	family->spaces[family->space_count++] = space_new(0, NULL);
	for (uint64_t time = 1; family->space_count < SPACES && family->mapping_count < MAPPINGS;
	     time++) {
		const size_t chosen = pick_space(family, dice);

		if (dice_below(dice, 3) == 0) {
			family->parents[family->space_count] = chosen;
			family->mappings_at_fork[family->space_count] = family->mapping_count;
			family->spaces[family->space_count++] =
				space_new(time, family->spaces[chosen]);
			continue;
		}

		struct pv_mapping *mapping = &family->mappings[family->mapping_count++];
		const uint64_t start = (uint64_t)dice_below(dice, PAGES) * PAGE_BYTES;

		*mapping = (struct pv_mapping){
			.start = start,
			.end = start + (uint64_t)(1 + dice_below(dice, 3)) * PAGE_BYTES,
			.time = time,
			.pid = (uint32_t)chosen,
		};
		space_add(family->spaces[chosen], mapping);
	}
	for (size_t i = 0; i < family->space_count; i++)
		space_seal(family->spaces[i]);
}

static const struct pv_mapping *search_slowly(const struct family *family, size_t space,
					      uint64_t address)
{
	for (size_t count = family->mapping_count;; space = family->parents[space]) {
		while (count-- > 0) {
			const struct pv_mapping *mapping = &family->mappings[count];

			if (mapping->pid == space && address >= mapping->start &&
			    address < mapping->end)
				return mapping;
		}
		if (space == 0)
			return NULL;
		count = family->mappings_at_fork[space];
	}
}

TEST(a_process_sees_what_its_ancestors_had_mapped_when_they_forked)
{
	for (uint64_t seed = 1; seed <= 8; seed++) {
		g_autofree struct family *family = g_new0(struct family, 1);
		struct dice dice = { seed };
		size_t through_lineages = 0;

		grow(family, &dice);
		for (int i = 0; i < 500; i++) {
			const size_t space = dice_below(&dice, (uint32_t)family->space_count);
			const uint64_t address = dice_below(&dice, PAGES * PAGE_BYTES);
			const struct space_range *range =
				space_find(family->spaces[space], address, TIME_FINAL);

			assert_ptr_equal(range->mapping, search_slowly(family, space, address));
			assert_ptr_equal(range->mapping,
					 search_slowly(family, space, range->start));
			assert_ptr_equal(range->mapping,
					 search_slowly(family, space, range->end - 1));
			through_lineages += family->spaces[space]->lineage != NULL;
		}
		assert_true(through_lineages > 100);
		for (size_t i = 0; i < family->space_count; i++)
			space_free(family->spaces[i]);
	}
}
