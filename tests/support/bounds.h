/* The instructions that ran, as a GArray of the uint64_t start and end of each straight run. */
#ifndef PERFVET_SUPPORT_BOUNDS_H
#define PERFVET_SUPPORT_BOUNDS_H

#include <glib.h>
#include <stdint.h>

GArray *bounds_new(void);

/*
 * Fits struct trace_probe. Ranges that adjoin are merged, since each decoder cuts them its own way.
 */
void bounds_add(void *context, uint32_t cpu, uint64_t start, uint64_t end);

void assert_bounds_equal(const char *label, const char *decoder, const GArray *bounds,
			 const GArray *truth);

#endif
