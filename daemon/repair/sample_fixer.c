#include "repair/sample_fixer.h"

#include <inttypes.h>

#include "base/number.h"
#include "branches/branch_walker.h"
#include "perfdata/stream.h"
#include "repair/flag_order.h"

#define MOST_ENTRIES (UINT16_MAX / BRANCH_ENTRY_BYTES)

struct fix_counts {
	uint64_t placeholders;
	uint64_t flags;
	uint64_t zero_entries;
	uint64_t stranded_entries;
	uint64_t duplicates;
};

struct sample_fixer {
	struct perfdata *perfdata;
	const struct processes *processes;
	struct branch_walker walker;
	enum pv_flag_order flag_order;
	struct fix_counts fixes;

	/* Of the current sample. */
	struct sample sample;
	uint16_t origins[MOST_ENTRIES]; /* the position in the record of each entry that is left */
	uint8_t bytes[UINT16_MAX];
};

struct sample_fixer *sample_fixer_new(const struct processes *processes)
{
	struct sample_fixer *fixer = g_new0(struct sample_fixer, 1);

	fixer->perfdata = processes->perfdata;
	fixer->processes = processes;
	branch_walker_init(&fixer->walker, processes);
	return fixer;
}

void sample_fixer_free(struct sample_fixer *fixer)
{
	if (!fixer)
		return;

	sample_done(&fixer->sample);
	branch_walker_done(&fixer->walker);
	g_free(fixer);
}

static uint64_t fix_count(const struct fix_counts *fixes)
{
	return fixes->placeholders + fixes->flags + fixes->zero_entries + fixes->duplicates;
}

static void clear_placeholder(struct sample_fixer *fixer, uint64_t *address)
{
	if (*address == PV_PLACEHOLDER_ADDRESS) {
		*address = 0;
		fixer->fixes.placeholders++;
	}
}

static void fix_flags(struct sample_fixer *fixer, uint64_t *flags)
{
	const uint64_t meant =
		pv_branch_flags_reordered(*flags, fixer->flag_order, fixer->perfdata->big_endian);

	if (meant != *flags && pv_branch_flags_valid(meant)) {
		*flags = meant;
		fixer->fixes.flags++;
	}
}

static void fix_values(struct sample_fixer *fixer)
{
	struct sample *sample = &fixer->sample;

	clear_placeholder(fixer, &sample->view.ip);
	/* Elsewhere it is a data address, and programs use the same pattern as poison. */
	if (sample->view.event->branch_stream)
		clear_placeholder(fixer, &sample->view.addr);

	for (size_t i = 0; i < sample->view.branch_count; i++) {
		fixer->origins[i] = (uint16_t)i;
		clear_placeholder(fixer, &sample->branches[i].from);
		clear_placeholder(fixer, &sample->branches[i].to);
		if (fixer->flag_order != PV_FLAGS_AS_STORED)
			fix_flags(fixer, &sample->branches[i].flags);
	}
}

static void drop_entries(struct sample_fixer *fixer, size_t first, size_t count)
{
	struct sample *sample = &fixer->sample;
	const size_t after = sample->view.branch_count - first - count;

	memmove(&sample->branches[first], &sample->branches[first + count],
		after * sizeof(*sample->branches));
	memmove(&fixer->origins[first], &fixer->origins[first + count],
		after * sizeof(*fixer->origins));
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
static void drop_holes(struct sample_fixer *fixer)
{
	const struct pv_sample *view = &fixer->sample.view;
	const bool call_stack = view->event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
	const size_t count = count_before_padding(view);
	size_t kept = 0;
	bool cut = false;

	for (size_t i = 0; i < count; i++) {
		if (is_hole(view->event, &view->branches[i])) {
			fixer->fixes.zero_entries++;
			/* The newest entry of a call stack has the sample's ip for a neighbour. */
			cut |= call_stack || (view->event->every_branch && kept > 0);
		} else if (cut) {
			fixer->fixes.stranded_entries++;
		} else {
			fixer->sample.branches[kept] = view->branches[i];
			fixer->origins[kept++] = fixer->origins[i];
		}
	}
	if (kept < count)
		drop_entries(fixer, kept, count - kept);
}

/* The walk that the checks rely on decides; the comparison before it only saves time. */
static bool top_is_duplicate(struct sample_fixer *fixer)
{
	const struct pv_sample *view = &fixer->sample.view;

	if (view->branch_count < 2 || view->branches[0].from != view->branches[1].from ||
	    view->branches[0].to != view->branches[1].to)
		return false;

	const struct viewpoint viewpoint =
		processes_viewpoint(fixer->processes, view->pid, TIME_FINAL);

	branch_walk(&fixer->walker, &fixer->sample,
		    view->mode < PV_MODE_HYPERVISOR ? &viewpoint : NULL);
	return view->joins[0].kind == PV_JOIN_DUPLICATE;
}

/* Returns whether it changed the parsed sample. */
static bool fix_sample(struct sample_fixer *fixer)
{
	const uint64_t before = fix_count(&fixer->fixes);

	fix_values(fixer);
	drop_holes(fixer);
	while (top_is_duplicate(fixer)) {
		drop_entries(fixer, 0, 1);
		fixer->fixes.duplicates++;
	}
	return fix_count(&fixer->fixes) > before;
}

/* A sample that simpleperf split is over 64 KiB and cannot be written as one record. */
static bool parse(struct sample_fixer *fixer, const struct record *record)
{
	return record->type == PERF_RECORD_SAMPLE && record->storage != RECORD_STORED_SPLIT &&
	       sample_parse(fixer->perfdata, record, &fixer->sample);
}

int sample_fixer_scan(struct sample_fixer *fixer, struct repair_log *log)
{
	AUTO(stream) stream = stream_new(fixer->perfdata, STREAM_LATER_PASS);
	const struct pv_sample *view = &fixer->sample.view;
	struct flag_vote vote = { 0 };
	bool has_defects = false;
	struct record record;
	int status;

	while ((status = stream_next(stream, &record)) > 0) {
		if (!parse(fixer, &record))
			continue;
		for (size_t i = 0; i < view->branch_count; i++)
			flag_vote_cast(&vote, view->branches[i].flags, fixer->perfdata->big_endian);
		has_defects = has_defects || fix_sample(fixer);
	}
	fixer->flag_order = flag_vote_winner(&vote);
	if (fixer->flag_order == PV_FLAGS_AS_STORED && flag_vote_finds_fault(&vote))
		repair_log_loss(
			log, "ambiguous-flags", vote.words,
			"the branch flags fit a mirrored and a byte-swapped layout equally well");
	fixer->fixes = (struct fix_counts){ 0 };
	return status < 0 ? status : has_defects || fixer->flag_order != PV_FLAGS_AS_STORED;
}

static void store_field(struct sample_fixer *fixer, const struct record *record,
			const uint8_t *field, uint64_t value)
{
	if (field)
		store_u64(fixer->bytes + (field - record_bytes(record)), value,
			  record->body.big_endian);
}

/* Writes the entries and their counters over the record's, and returns the record's new size. */
static size_t store_stack(struct sample_fixer *fixer, const struct record *record, size_t old_count)
{
	const struct sample_layout *layout = &fixer->sample.layout;
	const struct pv_sample *view = &fixer->sample.view;
	const bool big_endian = record->body.big_endian;
	const uint8_t *rest = layout->branches + old_count * (BRANCH_ENTRY_BYTES +
							      (layout->branch_counters ? 8U : 0U));
	const size_t rest_bytes = (size_t)(record_bytes(record) + record_size(record) - rest);
	uint8_t *at = fixer->bytes + (layout->branches - record_bytes(record));

	store_field(fixer, record, layout->branch_count, view->branch_count);
	for (size_t i = 0; i < view->branch_count; i++, at += BRANCH_ENTRY_BYTES) {
		const struct pv_branch *branch = &view->branches[i];

		store_u64(at, branch->from, big_endian);
		store_u64(at + 8, branch->to, big_endian);
		store_u64(at + 16,
			  big_endian ? pv_branch_flags_to_big_endian(branch->flags) : branch->flags,
			  big_endian);
	}
	for (size_t i = 0; layout->branch_counters && i < view->branch_count; i++)
		at = mempcpy(at, layout->branch_counters + (size_t)8 * fixer->origins[i], 8);
	at = mempcpy(at, rest, rest_bytes);
	return (size_t)(at - fixer->bytes);
}

const uint8_t *sample_fixer_fix(struct sample_fixer *fixer, const struct record *record,
				size_t *ret_size)
{
	const struct sample *sample = &fixer->sample;
	size_t size = record_size(record);

	if (!parse(fixer, record))
		return NULL;

	const size_t old_count = sample->view.branch_count;

	if (!fix_sample(fixer))
		return NULL;

	memcpy(fixer->bytes, record_bytes(record), size);
	store_field(fixer, record, sample->layout.ip, sample->view.ip);
	store_field(fixer, record, sample->layout.addr, sample->view.addr);
	if (old_count > 0)
		size = store_stack(fixer, record, old_count);
	store_u16(fixer->bytes + 6, (uint16_t)size, record->body.big_endian);
	*ret_size = size;
	return fixer->bytes;
}

void sample_fixer_log(const struct sample_fixer *fixer, struct repair_log *log)
{
	const struct fix_counts *fixes = &fixer->fixes;

	repair_log_change(log, "deadbeef-address", fixes->placeholders,
			  "addresses 0xdeadbeefdeadbeef made 0: %s",
			  number_format(fixes->placeholders).text);
	repair_log_change(log, "branch-flags-endian", fixes->flags,
			  "branch flag words put in order: %s", number_format(fixes->flags).text);
	repair_log_change(log, "branch-from-zero", fixes->zero_entries,
			  "branch entries dropped for an end at 0: %s",
			  number_format(fixes->zero_entries).text);
	repair_log_change(log, "stranded-entries", fixes->stranded_entries,
			  "older entries cut off behind those: %s",
			  number_format(fixes->stranded_entries).text);
	repair_log_change(log, "duplicated-top-entry", fixes->duplicates,
			  "duplicated top entries dropped: %s",
			  number_format(fixes->duplicates).text);
}
