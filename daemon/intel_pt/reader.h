/* Turns the Intel PT packets of one CPU or thread into steps of a walk. */
#ifndef PERFVET_INTEL_PT_READER_H
#define PERFVET_INTEL_PT_READER_H

#include "intel_pt/context.h"
#include "intel_pt/portions.h"
#include "intel_pt/timing.h"

enum ipt_sync {
	IPT_NEEDS_PSB,
	IPT_IN_PSB_GROUP, /* the status packets up to PSBEND, which the SDM calls PSB+ */
	IPT_IN_SYNC,
};

/* What the packets before a FUP make of it. */
enum ipt_fup_role {
	IPT_FUP_INTERRUPT, /* a TIP or TIP.PGD follows, and says where execution went from there */
	IPT_FUP_ABORT, /* the same, but the branch before it may be wrong (erratum BDM64) */
	IPT_FUP_STATUS, /* it only says where something happened */
	IPT_FUP_UNSURE, /* it is either */
};

struct ipt_reader {
	const struct ipt_session *session;
	const struct ipt_portion *portion;
	struct flow_source source;
	struct flow_walk walk;
	struct ipt_context context;
	struct ipt_timing timing;

	/* Two batches share the PSB group between them. The earlier one reports what it holds. */
	bool in_opening_group;
	bool in_closing_group;
	bool finished;

	enum ipt_sync sync;
	bool off; /* between TIP.PGD and TIP.PGE */
	unsigned item_size; /* in a block of PEBS items; else 0 */
	uint64_t last_ip;
	struct atoms atoms; /* that the walk has not had yet */
	uint32_t atoms_index;

	enum ipt_fup_role next_fup;
	bool has_fup; /* at `fup_ip`, and no packet has said yet how it goes on */
	uint64_t fup_ip;
	bool may_be_interrupted; /* the next TIP or TIP.PGD may not be a branch's */

	/* Positions count the bytes of all the reader's portions. */
	uint64_t portion_position;
	uint64_t zeros_start; /* of the latest long padding */
	uint64_t zeros_end;
	bool may_have_hole; /* since the last sync point, from `hole_position` on */
	uint64_t hole_position;

	/* Damage can read as a TSC packet, so these wait for the next sync point too. */
	GArray *unconfirmed_tscs;
	uint64_t last_host_tsc;
};

struct ipt_reader *ipt_reader_new(struct flow_verifier *verifier, const struct ipt_session *session,
				  const struct ipt_portion *first);
void ipt_reader_free(struct ipt_reader *reader);
DEFINE_AUTO(ipt_reader)

/* The reader borrows it until it is freed. Of the next batch's, only the first group is read. */
void ipt_reader_begin_portion(struct ipt_reader *reader, const struct ipt_portion *portion);
void ipt_reader_end_portion(struct ipt_reader *reader);

/*
 * `bytes` start at `index` in the portion, and IPT_LONGEST_PACKET more must be readable after them.
 * Returns how many it used, which is all of them if they are the `last` of the portion.
 */
size_t ipt_reader_feed(struct ipt_reader *reader, uint32_t index, const uint8_t *bytes, size_t size,
		       bool last);

#endif
