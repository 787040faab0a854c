/* Bytes of kernel code that TEXT_POKE records say were rewritten during the recording. */
#ifndef PERFVET_PROCESS_POKES_H
#define PERFVET_PROCESS_POKES_H

#include <glib.h>

#include "perfdata/cursor.h"

/* The times between which some code may have run, both included. */
struct time_span {
	uint64_t from_time;
	uint64_t to_time;
};

/* How far the file's bytes for an instruction can be trusted, in rising order of doubt. */
enum certainty {
	CODE_FIXED,
	CODE_POKED, /* known for this period, but different at other times */
	CODE_UNKNOWN,
};

GArray *pokes_new(void);
void pokes_add(GArray *pokes, uint64_t address, uint64_t time, struct cursor before,
	       struct cursor after);
void pokes_sort(GArray *pokes);

/* Turns the file's byte for `address` into the one that was there throughout `period`. */
enum certainty pokes_apply(const GArray *pokes, uint64_t address, struct time_span span,
			   uint8_t *byte);

#endif
