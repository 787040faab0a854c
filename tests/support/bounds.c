#include "support/bounds.h"

#include <inttypes.h>
#include <stdbool.h>

#include "support/test.h"

void bounds_add(void *context, uint32_t cpu, uint64_t start, uint64_t end)
{
	GArray *bounds = context;
	uint64_t *last_end = bounds->len ? &g_array_index(bounds, uint64_t, bounds->len - 1) : NULL;

	(void)cpu;
	if (start == end)
		return;
	if (last_end && *last_end == start)
		*last_end = end;
	else
		g_array_append_vals(bounds, (const uint64_t[]){ start, end }, 2);
}

GArray *bounds_new(void)
{
	return g_array_new(false, false, sizeof(uint64_t));
}

void assert_bounds_equal(const char *label, const char *decoder, const GArray *bounds,
			 const GArray *truth)
{
	for (size_t i = 0; i < MIN(bounds->len, truth->len); i++)
		if (g_array_index(bounds, uint64_t, i) != g_array_index(truth, uint64_t, i))
			fail_msg("%s: bound %zu from %s is %#" PRIx64 ", not %#" PRIx64, label, i,
				 decoder, g_array_index(bounds, uint64_t, i),
				 g_array_index(truth, uint64_t, i));
	if (bounds->len != truth->len)
		fail_msg("%s: %s gives %u bounds, not %u", label, decoder, bounds->len, truth->len);
}
