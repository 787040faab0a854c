/* Lengths of time, as people write them in the YAML and on the command line. */
#ifndef PERFVET_BASE_DURATION_H
#define PERFVET_BASE_DURATION_H

#include <stdbool.h>
#include <stdint.h>

/* Units are read in any case. Only a capital M has two meanings, so the caller picks one. */
enum capital_m {
	CAPITAL_M_IS_MINUTES, /* in settings, where "5M" is a time limit */
	CAPITAL_M_IS_MONTHS, /* in a report's options, as in journalctl's */
};

/* Reads "200ms", "1.5h", "2 days" or a sum such as "1h 30min". A bare number is seconds. */
bool duration_parse(const char *text, enum capital_m capital_m, uint64_t *ret_usec);

/* The shortest exact spelling, in days or a smaller unit. Free it. */
char *duration_format(uint64_t usec);

#endif
