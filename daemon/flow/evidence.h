/* What trace says for and against each image, whichever decoder followed it. */
#ifndef PERFVET_FLOW_EVIDENCE_H
#define PERFVET_FLOW_EVIDENCE_H

#include "flow/blocks.h"
#include "flow/stretch.h"

#define EVIDENCE_MAX_PASSED 200000

/* What the trace did, which the instruction in the file could not. */
enum conflict {
	CONFLICT_NOT_TAKEN,
	CONFLICT_NO_TARGET,
	CONFLICT_OTHER_ADDRESS,
	CONFLICT_STRAY_EXCEPTION,
	CONFLICT_RAN_INTO_DATA,
	CONFLICT_NO_ATOM, /* a conditional branch met a target, or the end of tracing */
	CONFLICT_ENDLESS_LOOP,
	CONFLICT_NULL_TARGET,
	CONFLICT_AFTER_RETURN, /* it showed only once the code had returned to another image */
};

struct contradiction {
	enum conflict conflict;
	struct pv_location where; /* with the mapping */
	uint64_t bias;
	uint64_t expected; /* the address that the code leads to */
	uint64_t traced; /* the one that the trace gave, if it gave one */
	uint64_t time; /* it did not happen before this */
	bool firm; /* no other image can have led the walk astray */
	bool backwards;
	bool undecided; /* other code lay there for a part of the time */

	/* Set by the walk, and NULL for what another decoder found. */
	struct blocks *blocks;
	struct stretch *stretch;
	const struct pv_mapping *start_mapping; /* of the stretch, if it can span two images */
	uint64_t start_bias;
};

/* A stretch that failed, and how often. */
struct failed_stretch {
	struct contradiction first;
	uint64_t count;
	double score; /* for blame.c: how well a change to its image explains it */
};

/* All that contradicts one image. */
struct image_evidence {
	uint64_t count;
	uint64_t undecided;
	bool firm; /* one of them is */
	uint64_t intervals; /* between sync points, that hold any of them */
	uint64_t last_interval;
	struct pv_tally backwards;
	GHashTable *failures; /* a set of struct failed_stretch */
	GPtrArray *failures_in_order;
};

/* Whether the stretch started in another image than the one in which it failed. */
static inline bool contradiction_spans_images(const struct contradiction *found)
{
	return found->start_mapping && found->start_mapping->image != found->where.mapping->image;
}

struct flow_evidence {
	struct images *images;
	GHashTable *by_image; /* struct image_evidence */
	GPtrArray *passed; /* owns the stretches that the next table lists */
	GHashTable *passed_by_blocks;
	size_t failure_count;
	uint64_t interval; /* numbers the trace between two sync points that is being added */
};

void evidence_init(struct flow_evidence *evidence, struct images *images);
void evidence_done(struct flow_evidence *evidence);

struct image_evidence *evidence_of(struct flow_evidence *evidence, const struct pv_image *image);

/* Takes the contradiction's stretch. */
void evidence_add_contradiction(struct flow_evidence *evidence, const struct contradiction *found);

/*
 * Takes a stretch that the code agrees with, which any explanation of the failures must leave
 * intact. `last_blocks` is the code in which it ended.
 */
void evidence_add_passed(struct flow_evidence *evidence, struct stretch *stretch,
			 struct blocks *last_blocks);

#endif
