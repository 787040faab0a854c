/* Walks a stored stretch again, through code with one instruction changed. */
#ifndef PERFVET_FLOW_REPLAY_H
#define PERFVET_FLOW_REPLAY_H

#include "flow/blocks.h"
#include "flow/stretch.h"

/* What may have run in place of the file's instruction. */
enum guess_kind {
	GUESS_NO_BRANCH,
	GUESS_JUMP,
	GUESS_CONDITIONAL,
	GUESS_INDIRECT,
};

/* Addresses are link addresses. */
struct guess {
	struct blocks *blocks;
	uint64_t address;
	uint8_t size; /* of the instruction that it replaces */
	enum guess_kind kind;
	uint64_t target;
};

enum replay_result {
	REPLAY_FAILS,
	REPLAY_UNDECIDED, /* it left the code, or what is known of it */
	REPLAY_AGREES,
	REPLAY_CONFIRMED, /* and it ends just where the code says it should */
};

struct replay {
	const struct guess *guess; /* NULL: the code as it is */
	unsigned most_guess_runs; /* after so many, the code is as it is again. 0: no limit */
	/* Optional: sees each block as it is entered. */
	void (*visit)(void *context, struct blocks *blocks, const struct block *block);
	void *context;
	uint64_t *steps; /* counts the work done */
};

enum replay_result replay_stretch(const struct replay *replay, const struct stretch *stretch);

#endif
