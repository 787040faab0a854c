/* What perfvet says about a recording whose images are under a root. */
#ifndef PERFVET_BENCH_ANSWER_H
#define PERFVET_BENCH_ANSWER_H

#include <stdbool.h>
#include <stdint.h>

struct answer {
	bool noticed; /* wrong-image has an error */
	bool noted; /* it has a finding of any severity */
	bool clean; /* the status */
	uint64_t address; /* of the first example */
	uint64_t instructions;
};

/* Exits if perfvet cannot be run, or follows no instruction. */
struct answer answer_of(const char *perfvet, const char *root, const char *recording);

#endif
