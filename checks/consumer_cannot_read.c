#include "common/check.h"

#define REGISTER_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR)
#define FIRST_BOLT_WITH_CALLCHAINS 22

/* What the keyed state holds. */
enum key_kind {
	KEY_PROCESS, /* bool: it has a mapping record of its own for a target */
	KEY_LOAD, /* struct load, by process and path */
	KEY_INTERVAL, /* struct interval, by its number */
};

/* One file as one process has mapped it. */
struct load {
	const struct pv_mapping *code;
	uint64_t first_data_end; /* if data was mapped before code */
	uint64_t data_before_code;
};

/* The time from one mapping record to the next. */
struct interval {
	uint64_t start;
	uint64_t first_empty_stack; /* 0 if it has none */
};

struct state {
	uint64_t interval_count;
	uint64_t first_full_stack; /* 0 until there is one */
	uint64_t one_entry_stacks;
	uint64_t target_samples;
	struct pv_tally forked;
};

static bool *maps_target(struct pv_run *run, uint32_t pid)
{
	return state_of_kind(run, KEY_PROCESS, pid, sizeof(bool));
}

static struct interval *interval_at(struct pv_run *run, uint64_t number)
{
	return state_of_kind(run, KEY_INTERVAL, number, sizeof(struct interval));
}

static struct load *load_of(struct pv_run *run, uint32_t pid, const char *path)
{
	return state_of_kind(run, KEY_LOAD, path_key(pid, path), sizeof(struct load));
}

/* perf script prints by time, or in file order if there is none. This is never 0. */
static uint64_t print_order(const struct pv_run *run, uint64_t time, uint64_t offset)
{
	const struct pv_recording *recording = pv_recording(run);
	const bool timed =
		recording->event_count && (recording->events[0]->sample_type & PERF_SAMPLE_TIME);

	return (timed ? time : offset) + 1;
}

/* The image's state counts the data mappings that the converter takes for its code. */
static void charge(struct pv_run *run, const struct pv_image *image, uint64_t mappings)
{
	*(uint64_t *)pv_image_state(run, image) += mappings;
}

/* llvm-profgen takes every mapping of the file for code, which must run on from the first one. */
static void on_data_mapping(struct pv_run *run, const struct pv_mapping *data, const char *path)
{
	struct load *load = load_of(run, data->pid, path);
	const struct pv_mapping *code = load->code;

	if (!code && load->data_before_code++ == 0)
		load->first_data_end = data->end;
	if (code && is_for(run, PV_FOR_LLVM_PROFGEN) &&
	    (data->file_offset < code->file_offset ||
	     data->start - data->file_offset != code->start - code->file_offset))
		charge(run, code->image, 1);
}

/* perf2bolt keeps only a process's first mapping of the file, and relocates what lies within it. */
static void on_code_mapping(struct pv_run *run, const struct pv_mapping *code)
{
	struct load *load = load_of(run, code->pid, code->image->path);

	*maps_target(run, code->pid) = true;
	if (!load->code && (is_for(run, PV_FOR_LLVM_PROFGEN) || code->end > load->first_data_end))
		charge(run, code->image, load->data_before_code);
	load->code = code;
}

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	struct state *seen = state;

	if (record->kind != PV_RECORD_MAPPING || is_for(run, PV_FOR_AUTOFDO))
		return;

	interval_at(run, ++seen->interval_count)->start =
		print_order(run, record->time, record->where.offset);
	if (record->data_path)
		on_data_mapping(run, record->data_mapping, record->data_path);
	else if (record->mapping && record->mapping->image->target &&
		 record->mapping->image->kind == PV_IMAGE_FILE)
		on_code_mapping(run, record->mapping);
}

static struct interval *interval_holding(struct pv_run *run, const struct state *seen,
					 uint64_t order)
{
	return interval_at(run, PARTITION_POINT(i, seen->interval_count,
						interval_at(run, i + 1)->start <= order));
}

/* llvm-profgen reads only the processes for which it has seen the binary being mapped. */
static void follow_llvm_profgen(struct pv_run *run, struct state *seen,
				const struct pv_sample *sample)
{
	const struct pv_image *image = sample->mapping ? sample->mapping->image : NULL;
	const bool in_target = image && image->target;
	const uint64_t order = print_order(run, sample->time, sample->offset);
	uint64_t *first = &seen->first_full_stack;

	seen->target_samples += in_target;
	if (!(in_target && image->kind == PV_IMAGE_KERNEL) && !*maps_target(run, sample->pid)) {
		if (in_target && image->kind == PV_IMAGE_FILE && sample->pid != PV_UNKNOWN_ID)
			pv_tally_sample(run, &seen->forked, sample, sample->ip);
		return;
	}
	if ((*first && order > *first) || (sample->event->sample_type & PERF_SAMPLE_CALLCHAIN))
		return;

	if (sample->branch_count == 0)
		first = &interval_holding(run, seen, order)->first_empty_stack;
	if (!*first || order < *first)
		*first = order;
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	if (!(sample->event->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return;

	/* A filter that leaves one entry is charged to branch-filter-unsuitable. */
	seen->one_entry_stacks += sample->branch_count == 1 && sample->event->every_branch;
	if (is_for(run, PV_FOR_LLVM_PROFGEN))
		follow_llvm_profgen(run, seen, sample);
}

static const char *repair_remedy(struct pv_run *run)
{
	return pv_text(run, "Write a file that it can convert: %s.", pv_repair_command(run));
}

static void refuse(struct pv_run *run, const char *cause, const char *what, const char *remedy)
{
	report(FINDING(run, cause, .remedy.text = remedy ?: repair_remedy(run)),
	       "%s cannot read %s", consumer_of(run)->name, what);
}

static void judge_container(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const enum pv_consumer consumer = recording->consumer;

	if (recording->packed)
		refuse(run, "packed", "a file that is packed with gzip, xz, zstd or bzip2", NULL);
	if (recording->directory && !consumer_of(run)->reads_directory)
		refuse(run, "directory", "a directory recording", NULL);
	if (recording->pipe_mode && !consumer_of(run)->reads_pipe_mode)
		refuse(run, "pipe", "a recording in pipe mode (perf record -o -)", NULL);
	if (recording->compressed_records && !consumer_of(run)->reads_compressed_records)
		refuse(run, "compressed", "compressed records (perf record -z)", NULL);
	if (recording->big_endian &&
	    (consumer == PV_FOR_BOLT || (consumer == PV_FOR_AUTOFDO && recording->totals.stacks)))
		refuse(run, "byte-order", "this big-endian recording on a little-endian host",
		       "Convert on a big-endian host, or with a tool that reads the output of perf "
		       "script.");
}

static void refuse_fields(struct pv_run *run, uint64_t fields, const char *cause, const char *what,
			  const char *versions)
{
	report(FINDING(run, cause, .tally = PV_COUNT(samples_with(run, fields)),
		       .total = pv_recording(run)->totals.samples,
		       .remedy.text = repair_remedy(run)),
	       "%s in <sample|samples>%s", what, versions);
}

static void judge_samples(struct pv_run *run, const struct state *seen)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t stacks = recording->totals.stacks;

	if (recording->consumer == PV_FOR_AUTOFDO)
		refuse_fields(run, REGISTER_FIELDS, "registers",
			      "AutoFDO cannot read the registers or stack dumps", "");
	if (recording->consumer == PV_FOR_BOLT && stacks &&
	    pv_option_number(run, "bolt_version") < FIRST_BOLT_WITH_CALLCHAINS)
		refuse_fields(run, PERF_SAMPLE_CALLCHAIN, "callchains",
			      "perf2bolt 19 writes an empty profile because of the callchains",
			      "; version 22 reads them");
	if (recording->consumer != PV_FOR_BOLT &&
	    reaches(run, pv_percent(seen->one_entry_stacks, stacks), "one_entry_percent"))
		report(FINDING(run, "one-entry", .tally = PV_COUNT(seen->one_entry_stacks),
			       .total = stacks,
			       .remedy.text = "Record on a processor with a deeper branch history, "
					      "or convert with perf2bolt, which can use single "
					      "branches."),
		       "%s counts the code between two entries, but <branch stack|branch stacks> "
		       "{has|have} only one",
		       consumer_of(run)->name);
}

static void judge_for_llvm_profgen(struct pv_run *run, const struct state *seen)
{
	const uint64_t first_full = seen->first_full_stack;
	const uint64_t empty = interval_holding(run, seen, first_full)->first_empty_stack;

	if (empty && empty < first_full)
		refuse(run, "leading-empty-stack",
		       "the branch stacks, because an empty one just before the first full one "
		       "makes it expect callchains",
		       NULL);
	if (reaches(run, pv_percent(seen->forked.count, seen->target_samples), "forked_percent"))
		report(FINDING(run, "forked", .tally = &seen->forked, .total = seen->target_samples,
			       .remedy.text = repair_remedy(run)),
		       "llvm-profgen will drop <sample|samples>, because forked processes have no "
		       "mapping record of their own");
}

static bool any_build_id(const struct pv_recording *recording)
{
	FOR_EACH_IMAGE (image, recording)
		if (image->build_id)
			return true;
	return false;
}

static void judge_target(struct pv_run *run, const struct pv_image *image)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t *mappings = pv_image_state(run, image);
	const struct pv_file_facts *facts = pv_file_facts(run, image);
	const bool bolt = recording->consumer == PV_FOR_BOLT;

	if (!bolt || (facts && !facts->fixed_address))
		report(FINDING(run, "data-mappings", .tally = PV_COUNT(*mappings),
			       .total = *mappings, .image = image,
			       .remedy.text = repair_remedy(run)),
		       "%s takes the data mappings of %s (perf record -d) for its code, and %s",
		       bolt ? "perf2bolt 19" : "llvm-profgen", image->path,
		       bolt ? "writes an empty profile" : "stops");
	if (image->deleted)
		report(FINDING(run, "deleted", .tally = PV_COUNT(image->addresses),
			       .total = recording->addresses, .image = image,
			       .remedy.text = repair_remedy(run)),
		       "%s will not recognise %s, which the recording calls \"%s (deleted)\"",
		       consumer_of(run)->oldest_name, image->path, pv_base_name(image->path));
	if (bolt && facts && !image->build_id && image->found_build_id && any_build_id(recording))
		report(FINDING(run, "build-id", .image = image, .remedy.text = repair_remedy(run)),
		       "perf2bolt will refuse %s, because the recording has build-ids but none for "
		       "that file",
		       image->found_path);
}

static void judge_spe_for_autofdo(struct pv_run *run)
{
	const struct pv_spe_totals *spe = pv_recording(run)->spe;

	if (spe->one_process)
		return;
	report(FINDING(run, "spe-context", .tally = PV_COUNT(spe->without_context),
		       .total = spe->records,
		       .remedy.text = "Record as root, on a kernel that was built with "
				      "CONFIG_PID_IN_CONTEXTIDR=y."),
	       "AutoFDO will silently drop <SPE record|SPE records>, because no Context packet "
	       "names the thread");
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);

	if (recorder_of(run)->converts)
		return;

	pv_examined(run);
	judge_container(run);
	judge_samples(run, state);
	if (recording->consumer == PV_FOR_AUTOFDO)
		judge_spe_for_autofdo(run);
	if (recording->consumer == PV_FOR_LLVM_PROFGEN)
		judge_for_llvm_profgen(run, state);
	FOR_EACH_IMAGE (image, recording)
		if (image->target && image->addresses &&
		    (recording->has_targets || 2 * image->addresses >= recording->addresses))
			judge_target(run, image);
}

static const struct pv_option options[] = {
	{ "bolt_version", PV_OPTION_COUNT, "19",
	  "The major version of your BOLT. From 22, callchains are not reported." },
	{ "one_entry_percent", PV_OPTION_PERCENT, "50",
	  "The share of branch stacks with only one entry from which they are reported." },
	{ "forked_percent", PV_OPTION_PERCENT, "5",
	  "The share of the targets' samples that llvm-profgen must drop, as for lost-records." },
	{ 0 },
};

const struct pv_check pv_check_consumer_cannot_read = {
	.size = sizeof(struct pv_check),
	.id = "consumer-cannot-read",
	.message_id = "70921e48ee7d46768597847e6bcd0866",
	.severity = PV_WARNING,
	.summary = "the recording is valid, but the converter refuses or misreads it",
	.explanation =
		"Each converter reads only some valid recordings, and several of its failures end "
		"with an empty profile and exit status 0. None reads a packed file, or recognises "
		"a binary that had been deleted or replaced when perf attached to its process. "
		"perfvet assumes that the converter runs on a little-endian host.\n\n"
		"perf2bolt needs a single little-endian file that is not in pipe mode. If the file "
		"has any build-ids, the binary's must be among them. Version 19 fails on "
		"callchains, and on some data mappings of a position-independent binary.\n\n"
		"llvm-profgen fails on pipe mode, on data mappings of the binary, and on an empty "
		"branch stack just before the first full one. It drops the samples of processes "
		"that were forked during the recording and did not exec.\n\n"
		"AutoFDO fails on directory recordings, compressed records, sampled registers, "
		"stack dumps and big-endian branch stacks. Neither it nor llvm-profgen can use "
		"branch stacks with only one entry.",
	.remedy = "Write a file that the converter can read: perfvet repair --for TOOL RECORDING "
		  "-o repaired.data.",
	.options = options,
	.consumers = PV_FOR_CONVERTERS,
	.state_size = sizeof(struct state),
	.image_state_size = sizeof(uint64_t),
	.record = on_record,
	.sample = on_sample,
	.finish = finish,
};
