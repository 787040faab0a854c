#include "repair/mender.h"

#include <inttypes.h>

#include "branches/stack.h"
#include "perfdata/stream.h"
#include "repair/flag_order.h"

#define MOST_ENTRIES (UINT16_MAX / BRANCH_ENTRY_BYTES)

struct mends {
	uint64_t placeholders;
	uint64_t flags;
	uint64_t zero_entries;
	uint64_t stranded_entries;
	uint64_t duplicates;
};

struct mender {
	struct perfdata *perfdata;
	const struct processes *processes;
	struct stack_walker walker;
	enum pv_flag_order flag_order;
	struct mends mends;

	/* Of the current sample. */
	struct sample sample;
	uint16_t origins[MOST_ENTRIES]; /* the place in the record of each entry that is left */
	uint8_t bytes[UINT16_MAX];
};

struct mender *mender_new(const struct processes *processes)
{
	struct mender *mender = g_new0(struct mender, 1);

	mender->perfdata = processes->perfdata;
	mender->processes = processes;
	stack_walker_init(&mender->walker, processes);
	return mender;
}

void mender_free(struct mender *mender)
{
	if (!mender)
		return;

	sample_done(&mender->sample);
	stack_walker_done(&mender->walker);
	g_free(mender);
}

static uint64_t mend_count(const struct mends *mends)
{
	return mends->placeholders + mends->flags + mends->zero_entries + mends->duplicates;
}

static void clear_placeholder(struct mender *mender, uint64_t *address)
{
	if (*address == PV_PLACEHOLDER_ADDRESS) {
		*address = 0;
		mender->mends.placeholders++;
	}
}

static void mend_flags(struct mender *mender, uint64_t *flags)
{
	const uint64_t meant =
		pv_branch_flags_reordered(*flags, mender->flag_order, mender->perfdata->big_endian);

	if (meant != *flags && pv_branch_flags_valid(meant)) {
		*flags = meant;
		mender->mends.flags++;
	}
}

static void mend_values(struct mender *mender)
{
	struct sample *sample = &mender->sample;

	clear_placeholder(mender, &sample->view.ip);
	/* Elsewhere it is a data address, and programs use the same pattern as poison. */
	if (sample->view.event->branch_stream)
		clear_placeholder(mender, &sample->view.addr);

	for (size_t i = 0; i < sample->view.branch_count; i++) {
		mender->origins[i] = (uint16_t)i;
		clear_placeholder(mender, &sample->branches[i].from);
		clear_placeholder(mender, &sample->branches[i].to);
		if (mender->flag_order != PV_FLAGS_AS_STORED)
			mend_flags(mender, &sample->branches[i].flags);
	}
}

static void drop_entries(struct mender *mender, size_t first, size_t count)
{
	struct sample *sample = &mender->sample;
	const size_t after = sample->view.branch_count - first - count;

	memmove(&sample->branches[first], &sample->branches[first + count],
		after * sizeof(*sample->branches));
	memmove(&mender->origins[first], &mender->origins[first + count],
		after * sizeof(*mender->origins));
	sample->view.branch_count -= count;
}

static bool is_hole(const struct pv_event *event, const struct pv_branch *branch)
{
	return pv_branch_lacks_an_end(event, branch) ||
	       (branch->from == 0 && branch->to == 0 && !event->decoded);
}

static size_t count_before_padding(const struct pv_sample *view)
{
	size_t count = view->branch_count;

	while (count > 0 && view->branches[count - 1].from == 0 &&
	       view->branches[count - 1].to == 0)
		count--;
	return count;
}

/*
 * Readers take the entries on both sides of a hole for neighbours, and make up the code between
 * them. So only the newest unbroken run stays, unless a filter had already made them strangers.
 */
static void drop_holes(struct mender *mender)
{
	const struct pv_sample *view = &mender->sample.view;
	const bool call_stack = view->event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
	const size_t count = count_before_padding(view);
	size_t kept = 0;
	bool cut = false;

	for (size_t i = 0; i < count; i++) {
		if (is_hole(view->event, &view->branches[i])) {
			mender->mends.zero_entries++;
			/* The newest entry of a call stack has the sample's ip for a neighbour. */
			cut |= call_stack || (view->event->every_branch && kept > 0);
		} else if (cut) {
			mender->mends.stranded_entries++;
		} else {
			mender->sample.branches[kept] = view->branches[i];
			mender->origins[kept++] = mender->origins[i];
		}
	}
	if (kept < count)
		drop_entries(mender, kept, count - kept);
}

/* The walk that the checks rely on decides; the comparison before it only saves time. */
static bool top_is_duplicate(struct mender *mender)
{
	const struct pv_sample *view = &mender->sample.view;

	if (view->branch_count < 2 || view->branches[0].from != view->branches[1].from ||
	    view->branches[0].to != view->branches[1].to)
		return false;

	const struct viewpoint viewpoint =
		processes_viewpoint(mender->processes, view->pid, TIME_FINAL);

	stack_walk(&mender->walker, &mender->sample,
		   view->mode < PV_MODE_HYPERVISOR ? &viewpoint : NULL);
	return view->joins[0].kind == PV_JOIN_DUPLICATE;
}

/* Returns whether it changed the parsed sample. */
static bool mend_sample(struct mender *mender)
{
	const uint64_t before = mend_count(&mender->mends);

	mend_values(mender);
	drop_holes(mender);
	while (top_is_duplicate(mender)) {
		drop_entries(mender, 0, 1);
		mender->mends.duplicates++;
	}
	return mend_count(&mender->mends) > before;
}

/* A sample that simpleperf split is over 64 KiB and cannot be written as one record. */
static bool parse(struct mender *mender, const struct record *record)
{
	return record->type == PERF_RECORD_SAMPLE && record->storage != RECORD_STORED_SPLIT &&
	       sample_parse(mender->perfdata, record, &mender->sample);
}

int mender_study(struct mender *mender, struct repair_log *log)
{
	AUTO(stream) stream = stream_new(mender->perfdata, STREAM_LATER_PASS);
	const struct pv_sample *view = &mender->sample.view;
	struct flag_vote vote = { 0 };
	bool has_defects = false;
	struct record record;
	int status;

	while ((status = stream_next(stream, &record)) > 0) {
		if (!parse(mender, &record))
			continue;
		for (size_t i = 0; i < view->branch_count; i++)
			flag_vote_cast(&vote, view->branches[i].flags,
				       mender->perfdata->big_endian);
		has_defects = has_defects || mend_sample(mender);
	}
	mender->flag_order = flag_vote_winner(&vote);
	if (mender->flag_order == PV_FLAGS_AS_STORED && flag_vote_finds_fault(&vote))
		repair_log_loss(
			log, "ambiguous-flags", vote.words,
			"the branch flags fit a mirrored and a byte-swapped layout equally well");
	mender->mends = (struct mends){ 0 };
	return status < 0 ? status : has_defects || mender->flag_order != PV_FLAGS_AS_STORED;
}

static void store_field(struct mender *mender, const struct record *record, const uint8_t *field,
			uint64_t value)
{
	if (field)
		store_u64(mender->bytes + (field - record_bytes(record)), value,
			  record->body.big_endian);
}

/* Writes the entries and their counters over the record's, and returns the record's new size. */
static size_t store_stack(struct mender *mender, const struct record *record, size_t old_count)
{
	const struct sample_layout *layout = &mender->sample.layout;
	const struct pv_sample *view = &mender->sample.view;
	const bool big_endian = record->body.big_endian;
	const uint8_t *rest = layout->branches + old_count * (BRANCH_ENTRY_BYTES +
							      (layout->branch_counters ? 8U : 0U));
	const size_t rest_bytes = (size_t)(record_bytes(record) + record_size(record) - rest);
	uint8_t *at = mender->bytes + (layout->branches - record_bytes(record));

	store_field(mender, record, layout->branch_count, view->branch_count);
	for (size_t i = 0; i < view->branch_count; i++, at += BRANCH_ENTRY_BYTES) {
		const struct pv_branch *branch = &view->branches[i];

		store_u64(at, branch->from, big_endian);
		store_u64(at + 8, branch->to, big_endian);
		store_u64(at + 16,
			  big_endian ? pv_branch_flags_to_big_endian(branch->flags) : branch->flags,
			  big_endian);
	}
	for (size_t i = 0; layout->branch_counters && i < view->branch_count; i++)
		at = mempcpy(at, layout->branch_counters + (size_t)8 * mender->origins[i], 8);
	at = mempcpy(at, rest, rest_bytes);
	return (size_t)(at - mender->bytes);
}

const uint8_t *mender_mend(struct mender *mender, const struct record *record, size_t *ret_size)
{
	const struct sample *sample = &mender->sample;
	size_t size = record_size(record);

	if (!parse(mender, record))
		return NULL;

	const size_t old_count = sample->view.branch_count;

	if (!mend_sample(mender))
		return NULL;

	memcpy(mender->bytes, record_bytes(record), size);
	store_field(mender, record, sample->layout.ip, sample->view.ip);
	store_field(mender, record, sample->layout.addr, sample->view.addr);
	if (old_count > 0)
		size = store_stack(mender, record, old_count);
	store_u16(mender->bytes + 6, (uint16_t)size, record->body.big_endian);
	*ret_size = size;
	return mender->bytes;
}

void mender_log(const struct mender *mender, struct repair_log *log)
{
	const struct mends *mends = &mender->mends;

	repair_log_change(log, "deadbeef-address", mends->placeholders,
			  "addresses 0xdeadbeefdeadbeef made 0: %" PRIu64, mends->placeholders);
	repair_log_change(log, "branch-flags-endian", mends->flags,
			  "branch flag words put in order: %" PRIu64, mends->flags);
	repair_log_change(log, "branch-from-zero", mends->zero_entries,
			  "branch entries dropped for an end at 0: %" PRIu64, mends->zero_entries);
	repair_log_change(log, "stranded-entries", mends->stranded_entries,
			  "older entries cut off behind those: %" PRIu64, mends->stranded_entries);
	repair_log_change(log, "duplicated-top-entry", mends->duplicates,
			  "duplicated top entries dropped: %" PRIu64, mends->duplicates);
}
