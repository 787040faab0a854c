/* Holds branch records against the code that they are said to have run in. */
#ifndef PERFVET_BRANCHES_COMPARISON_H
#define PERFVET_BRANCHES_COMPARISON_H

#include "branches/sites.h"

/* One branch, and the straight-line code before it. */
struct leg {
	const struct pv_sample *sample;
	uint64_t time; /* on the time line of mappings */
	size_t position; /* in the sample's stack */
	const struct area *source; /* which has code */
	const struct area *target;
};

/* A leg that is known to agree, in terms that hold wherever the image is loaded. */
struct agreed_leg {
	uint64_t source; /* the image's number and the low half of the link address */
	uint64_t shape; /* the length of the code before the branch, and its displacement */
};

struct comparison {
	const struct processes *processes;
	struct sites sites;
	struct agreed_leg *agreed; /* a cache, since a profile repeats a few hot legs */
	unsigned agreed_shift;
	bool fuses_branches;
};

/* Stand for "no code leads up to it" and "into other code" in an agreed leg. */
#define LEG_NO_LENGTH UINT32_MAX
#define LEG_FAR UINT32_C(0x80000001)

void comparison_init(struct comparison *comparison, const struct processes *processes,
		     uint64_t recording_bytes);
void comparison_done(struct comparison *comparison);

/* Whether branch records can be compared with the area's code. They do not say Arm or Thumb. */
static inline bool comparison_applies(const struct area *area)
{
	return area->has_code && area->window.image->file->isa != ISA_UNKNOWN &&
	       area->window.image->file->isa != ISA_A32;
}

/* Returns whether every leg of the same source and shape will agree too. */
bool comparison_judge(struct comparison *comparison, const struct leg *leg);

static inline struct agreed_leg *comparison_slot(const struct comparison *comparison,
						 struct agreed_leg key)
{
	const uint64_t mixed = (key.source * UINT64_C(0x9e3779b97f4a7c15)) ^
			       (key.shape * UINT64_C(0xc2b2ae3d27d4eb4f));

	return &comparison->agreed[mixed >> comparison->agreed_shift];
}

#endif
