#include "repair/sample_fixer.h"

#include "base/number.h"
#include "branches/branch_walker.h"
#include "perfdata/stream.h"
#include "repair/flag_order.h"
#include "repair/leading_empties.h"

#define MOST_ENTRIES (UINT16_MAX / BRANCH_ENTRY_BYTES)

struct fix_counts {
	uint64_t placeholders;
	uint64_t flags;
	uint64_t zero_entries;
	uint64_t stranded_entries;
	uint64_t duplicates;
	uint64_t added_samples;
	uint64_t kept_zero_entries;
	uint64_t dropped_samples;
};

struct sample_fixer {
	struct perfdata *perfdata;
	const struct processes *processes;
	struct sites sites;
	struct branch_walker walker;
	struct counts counts; /* which only the walker needs */
	enum pv_flag_order flag_order;
	bool for_converter;
	GHashTable *leading_empties;
	struct fix_counts fixes;

	/* Of the current sample. */
	struct sample sample;
	uint16_t origins[MOST_ENTRIES]; /* the position in the record of each entry that is left */
	bool starts_run[MOST_ENTRIES]; /* by position in the record: a hole came just before it */
	GByteArray *output;
};

struct sample_fixer *sample_fixer_new(const struct processes *processes, enum pv_consumer consumer)
{
	struct sample_fixer *fixer = g_new0(struct sample_fixer, 1);

	fixer->perfdata = processes->perfdata;
	fixer->processes = processes;
	fixer->for_converter = consumer & PV_FOR_CONVERTERS;
	fixer->leading_empties = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	fixer->output = g_byte_array_new();
	sites_init(&fixer->sites, processes);
	counts_init(&fixer->counts, fixer->perfdata);
	branch_walker_init(&fixer->walker, &fixer->sites);
	return fixer;
}

void sample_fixer_free(struct sample_fixer *fixer)
{
	if (!fixer)
		return;
	g_byte_array_unref(fixer->output);
	g_hash_table_unref(fixer->leading_empties);
	sample_done(&fixer->sample);
	counts_done(&fixer->counts);
	branch_walker_done(&fixer->walker);
	sites_done(&fixer->sites);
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
		fixer->starts_run[i] = false;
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

static size_t count_before_last_holes(const struct pv_sample *view, size_t count)
{
	while (count > 0 && is_hole(view->event, &view->branches[count - 1]))
		count--;
	return count;
}

/*
 * Readers assume that the code between two neighbouring entries ran, which is false for the two on
 * either side of a hole. So the entries after a hole become a sample of their own. Its period is 0,
 * so that it adds no weight to a flat profile. If samples have no period, the hole has to stay,
 * unless the output is only for a converter.
 */
static void drop_holes(struct sample_fixer *fixer)
{
	const struct pv_sample *view = &fixer->sample.view;
	const bool call_stack = view->event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
	const bool may_split = fixer->for_converter || fixer->sample.layout.period;
	const size_t count = count_before_padding(view);
	const size_t inner_end = count_before_last_holes(view, count);
	bool after_hole = false;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const bool hole = is_hole(view->event, &view->branches[i]);
		const bool parts_neighbours = hole && !call_stack && view->event->every_branch &&
					      kept > 0 && i < inner_end;

		if (hole && (may_split || !parts_neighbours)) {
			fixer->fixes.zero_entries++;
			/* The newest entry of a call stack has the sample's ip for a neighbour. */
			after_hole |= call_stack || parts_neighbours;
		} else if (after_hole && call_stack) {
			fixer->fixes.stranded_entries++;
		} else {
			fixer->fixes.kept_zero_entries += hole;
			fixer->starts_run[i] = after_hole;
			after_hole = false;
			fixer->sample.branches[kept] = view->branches[i];
			fixer->origins[kept++] = fixer->origins[i];
		}
	}
	if (kept < count)
		drop_entries(fixer, kept, count - kept);
}

/* The walk that the checks rely on decides; the comparison before it only saves time. */
static bool top_is_duplicate(struct sample_fixer *fixer, const struct record *record)
{
	const struct pv_sample *view = &fixer->sample.view;

	if (view->branch_count < 2 || fixer->starts_run[fixer->origins[1]] ||
	    view->branches[0].from != view->branches[1].from ||
	    view->branches[0].to != view->branches[1].to)
		return false;

	const struct viewpoint viewpoint =
		processes_viewpoint(fixer->processes, view->pid,
				    processes_sample_time(fixer->processes, view, record->number));

	branch_walk(&fixer->walker, &fixer->sample,
		    view->mode < PV_MODE_HYPERVISOR ? &viewpoint : NULL, &fixer->counts);
	return view->joins[0].kind == PV_JOIN_DUPLICATE;
}

/* Returns whether it changed the parsed sample. */
static bool fix_sample(struct sample_fixer *fixer, const struct record *record)
{
	const uint64_t before = fix_count(&fixer->fixes);

	fix_values(fixer);
	drop_holes(fixer);
	while (top_is_duplicate(fixer, record)) {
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

static struct repaired_stack describe_stack(const struct sample_fixer *fixer,
					    const struct record *record, size_t old_count)
{
	const struct pv_sample *view = &fixer->sample.view;

	return (struct repaired_stack){
		.pid = view->pid,
		.order = view->event->sample_type & PERF_SAMPLE_TIME ? view->time : record->number,
		.empty = view->branch_count == 0,
		.emptied = view->branch_count == 0 && old_count > 0,
	};
}

int sample_fixer_scan(struct sample_fixer *fixer, GHashTable *flag_options, struct repair_log *log)
{
	AUTO(stream) stream = stream_new(fixer->perfdata, STREAM_LATER_PASS);
	const struct pv_sample *view = &fixer->sample.view;
	struct flag_vote vote = { .options = flag_options };
	bool has_defects = false;
	struct record record;
	int status;

	while ((status = stream_next(stream, &record)) > 0) {
		if (!parse(fixer, &record))
			continue;
		for (size_t i = 0; i < view->branch_count; i++)
			flag_vote_cast(&vote, view->branches[i].flags, fixer->perfdata->big_endian);

		const size_t old_count = view->branch_count;

		has_defects |= fix_sample(fixer, &record);
		/* With callchains, llvm-profgen has nothing to mistake an empty stack for. */
		if (fixer->sample.layout.branches && !fixer->sample.layout.callchain)
			leading_empties_note(fixer->leading_empties,
					     describe_stack(fixer, &record, old_count));
	}
	fixer->flag_order = flag_vote_winner(&vote);
	if (fixer->flag_order == PV_FLAGS_AS_STORED && flag_vote_finds_fault(&vote))
		repair_log_loss(
			log, "ambiguous-flags", vote.words,
			"the branch flags fit a mirrored and a byte-swapped layout equally well");
	repair_log_loss(log, "inner-zeros", fixer->fixes.kept_zero_entries,
			"branch entries with an end at 0 that only repair --for TOOL can drop, "
			"since the samples have no period: %s",
			number_format(fixer->fixes.kept_zero_entries).text);
	fixer->fixes = (struct fix_counts){ 0 };
	return status < 0 ? status : has_defects || fixer->flag_order != PV_FLAGS_AS_STORED;
}

static void store_field(uint8_t *copy, const struct record *record, const uint8_t *field,
			uint64_t value)
{
	if (field)
		store_u64(copy + (field - record_bytes(record)), value, record->body.big_endian);
}

/* The entries that are left from `first` up to `end`. */
struct entry_run {
	size_t first;
	size_t end;
};

/* Writes the entries and their counters over those of a copy, and returns the copy's new size. */
static size_t store_stack(const struct sample_fixer *fixer, const struct record *record,
			  struct entry_run run, uint8_t *copy)
{
	const struct sample_layout *layout = &fixer->sample.layout;
	const bool big_endian = record->body.big_endian;
	const size_t tail_bytes =
		(size_t)(record_bytes(record) + record_size(record) - layout->tail);
	uint8_t *at = copy + (layout->branches - record_bytes(record));

	store_field(copy, record, layout->branch_count, run.end - run.first);
	for (size_t i = run.first; i < run.end; i++, at += BRANCH_ENTRY_BYTES) {
		const struct pv_branch *branch = &fixer->sample.branches[i];

		store_u64(at, branch->from, big_endian);
		store_u64(at + 8, branch->to, big_endian);
		store_u64(at + 16,
			  big_endian ? pv_branch_flags_to_big_endian(branch->flags) : branch->flags,
			  big_endian);
	}
	for (size_t i = run.first; layout->branch_counters && i < run.end; i++)
		at = mempcpy(at, layout->branch_counters + (size_t)8 * fixer->origins[i], 8);
	at = mempcpy(at, layout->tail, tail_bytes);
	return (size_t)(at - copy);
}

static void append_sample(struct sample_fixer *fixer, const struct record *record,
			  struct entry_run run)
{
	const struct sample *sample = &fixer->sample;
	const size_t start = fixer->output->len;
	size_t size = record_size(record);
	uint8_t *copy =
		g_byte_array_append(fixer->output, record_bytes(record), (unsigned)size)->data +
		start;

	store_field(copy, record, sample->layout.ip, sample->view.ip);
	store_field(copy, record, sample->layout.addr, sample->view.addr);
	if (run.first > 0) {
		store_field(copy, record, sample->layout.period, 0);
		fixer->fixes.added_samples++;
	}
	if (sample->layout.branches)
		size = store_stack(fixer, record, run, copy);
	store_u16(copy + 6, (uint16_t)size, record->body.big_endian);
	g_byte_array_set_size(fixer->output, (unsigned)(start + size));
}

const GByteArray *sample_fixer_fix(struct sample_fixer *fixer, const struct record *record)
{
	const struct pv_sample *view = &fixer->sample.view;
	struct entry_run run = { 0 };

	if (!parse(fixer, record))
		return NULL;

	const size_t old_count = view->branch_count;
	const bool changed = fix_sample(fixer, record);

	g_byte_array_set_size(fixer->output, 0);
	if (fixer->sample.layout.branches &&
	    leading_empties_include(fixer->leading_empties,
				    describe_stack(fixer, record, old_count))) {
		fixer->fixes.dropped_samples++;
		return fixer->output;
	}
	if (!changed)
		return NULL;

	for (run.end = 1; run.end < view->branch_count; run.end++) {
		if (!fixer->starts_run[fixer->origins[run.end]])
			continue;
		append_sample(fixer, record, run);
		run.first = run.end;
	}
	run.end = view->branch_count;
	append_sample(fixer, record, run);
	return fixer->output;
}

void sample_fixer_log(const struct sample_fixer *fixer, struct repair_log *log)
{
	const struct fix_counts *fixes = &fixer->fixes;

	repair_log_count(log, "deadbeef-address", fixes->placeholders,
			 "addresses 0xdeadbeefdeadbeef made 0");
	repair_log_count(log, "branch-flags-endian", fixes->flags,
			 "branch flag words put in order");
	repair_log_count(log, "branch-from-zero", fixes->zero_entries,
			 "branch entries dropped for an end at 0");
	repair_log_count(log, "split-stacks", fixes->added_samples,
			 "samples added to hold the entries behind those");
	repair_log_count(log, "leading-empty-stacks", fixes->dropped_samples,
			 "samples dropped so that no empty branch stack comes first");
	repair_log_count(log, "stranded-entries", fixes->stranded_entries,
			 "older entries cut off behind those");
	repair_log_count(log, "duplicated-top-entry", fixes->duplicates,
			 "duplicated top entries dropped");
}
