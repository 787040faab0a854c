/* What trace says for and against each image, whichever decoder followed it. */
#ifndef PERFVET_FLOW_EVIDENCE_H
#define PERFVET_FLOW_EVIDENCE_H

#include "flow/blocks.h"
#include "flow/stretch.h"
#include "trace/observer.h"

/* What the trace did, which the instruction in the file could not. */
enum conflict {
	CONFLICT_NOT_TAKEN,
	CONFLICT_NO_TARGET,
	CONFLICT_OTHER_ADDRESS,
	CONFLICT_STRAY_EXCEPTION,
	CONFLICT_RAN_INTO_DATA,
};

struct contradiction {
	enum conflict conflict;
	struct pv_location where; /* with the mapping */
	uint64_t bias;
	uint64_t expected; /* the address that the code leads to */
	uint64_t traced; /* the one that the trace gave, if it gave one */
	bool backwards;
	bool undecided; /* other code lay there for a part of the time */

	/* Set by the walk, and NULL for what another decoder found. */
	struct blocks *blocks;
	struct stretch *stretch;
};

/* A stretch that failed, and how often. */
struct failed_stretch {
	struct contradiction first;
	uint64_t count;
};

struct flow_evidence {
	struct images *images;
	GHashTable *by_image;
	GHashTable *passed_by_blocks;
	size_t failure_count;
	size_t passed_count;
};

void evidence_init(struct flow_evidence *evidence, struct images *images);
void evidence_done(struct flow_evidence *evidence);

/* Takes the contradiction's stretch. */
void evidence_add_contradiction(struct flow_evidence *evidence, const struct contradiction *found);

/* A stretch that the code agrees with, which any explanation of the failures must leave intact. */
void evidence_add_passed(struct flow_evidence *evidence, struct blocks *blocks,
			 const struct stretch *stretch);

/* Tells the observer about each contradicted image. */
void evidence_conclude(struct flow_evidence *evidence, const struct trace_observer *observer);

#endif
