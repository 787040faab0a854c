#include "unwind/sample_fit.h"

#include "base/each.h"
#include "binary/replaced.h"
#include "unwind/file_code.h"
#include "unwind/frame_sites.h"

/* Fewer samples outside a file's code than this are put down to skid or a late mapping record. */
#define LEAST_STRAY_SAMPLES 10
#define LEAST_STRAY_PERCENT 10

/*
 * The right binary has no misfits at all, and a rebuilt one has them in over half of the samples.
 * One address is never enough, since it may be data or a coroutine's trampoline.
 */
#define LEAST_MISFITS 5
#define MISFIT_PERCENT_AT_TWO_ADDRESSES 5
#define MISFIT_PERCENT_AT_MANY_ADDRESSES 0.5
#define MANY_ADDRESSES 4

/*
 * In another build, about one address in three starts an instruction by chance, and fewer than one
 * in nine follows a call. So this much proof arises by chance less than once in 700 times.
 */
#define PROOF_OF_INSTRUCTION 1
#define PROOF_OF_RETURN 2
#define ENOUGH_PROOF 6

/* In the callchain of a user sample, after the context marker and the sample's own address. */
#define FIRST_CALLER 2

#define X86_PAGE_BYTES 4096
#define LARGEST_PAGE_BYTES 65536

static void add_example(struct pv_tally *tally, const struct stack_frame *frame,
			const struct pv_sample *sample, const char *detail)
{
	struct pv_location where = pv_sample_location(sample, frame->address);

	where.mapping = frame->mapping;
	where.detail = detail;
	pv_tally_add(tally, 1, &where);
}

static bool is_executable(const struct processes *processes, const struct viewpoint *viewpoint,
			  uint64_t address)
{
	return processes_find_range(processes, viewpoint, address, false).mapping;
}

/*
 * A program may split the mapping of its code or move part of it to huge pages, but all of it stays
 * executable. A loader's first mapping spans the whole file, so only a later one can be too long.
 */
static bool mapping_fits(const struct elf_file *file, const struct pv_mapping *mapping,
			 const struct processes *processes, const struct viewpoint *viewpoint)
{
	const uint64_t page = file->machine == MACHINE_X86 ? X86_PAGE_BYTES : LARGEST_PAGE_BYTES;
	const uint64_t bias = mapping->start - mapping->file_offset;

	FOR_EACH_IN_ARRAY (const struct code_range, range, file->code) {
		const uint64_t start = range->file_offset + bias;
		const uint64_t end = start + range->size;

		if (start < mapping->end && end > mapping->start &&
		    is_executable(processes, viewpoint, start) &&
		    is_executable(processes, viewpoint, end - 1) &&
		    (mapping->file_offset == 0 || mapping->end < end + page))
			return true;
	}
	return false;
}

/*
 * A program may map a part of its code a second time, as V8 does with its built-in functions. The
 * mapping that the loader made then vouches for the size of the file.
 */
static bool any_mapping_fits(struct sampled_binary *binary, const struct processes *processes,
			     const struct viewpoint *viewpoint)
{
	struct sample_fit *fit = &binary->fit;

	if (fit->all_mappings_tried)
		return fit->some_mapping_fits;

	fit->all_mappings_tried = true;
	for (size_t i = 0; i < processes->changes->len && !fit->some_mapping_fits; i++) {
		const struct pv_mapping *mapping =
			&g_array_index(processes->changes, struct space_change, i).mapping;

		fit->some_mapping_fits = mapping->image == &binary->image->view &&
					 !mapping->copied &&
					 mapping_fits(binary->file, mapping, processes, viewpoint);
	}
	return fit->some_mapping_fits;
}

static bool is_new_misfit(const struct pv_tally *misfits, const struct stack_frame *frame)
{
	const uint64_t offset = mapping_file_offset(frame->mapping, frame->address);

	for (size_t i = 0; i < misfits->example_count; i++) {
		const struct pv_location *seen = &misfits->examples[i];

		if (mapping_file_offset(seen->mapping, seen->address) == offset)
			return false;
	}
	return true;
}

void sample_fit_add_address(const struct stack_frame *frame, const struct pv_sample *sample)
{
	struct sample_fit *fit = &frame->binary->fit;
	struct frame_site *site = frame->site;

	if (site->fit == SITE_UNTOLD)
		return;

	fit->compared++;
	if (site->fit == SITE_FITS) {
		if (!site->in_proof)
			fit->proof += frame->exact ? PROOF_OF_INSTRUCTION : PROOF_OF_RETURN;
		site->in_proof = true;
	} else if (is_new_misfit(&fit->misfits, frame)) {
		add_example(
			&fit->misfits, frame, sample,
			frame->exact
				? "a sample lies here, inside an instruction of the file"
				: "a function returns here, and the file has no call before it");
	} else {
		fit->misfits.count++;
	}
}

static bool follows_call(struct frame_sites *sites, struct stack_frame *frame)
{
	frame_sites_locate(sites, frame);
	return frame->site->fit != SITE_MISFITS;
}

/*
 * A stack that starts in main is not walked. But only the file says that this is main, and in
 * another build the callers are the evidence. The outermost may be made up, and so is left out.
 */
static void add_callers_of_main(struct frame_sites *sites, const struct stack_frame *leaf,
				const struct pv_sample *sample)
{
	const struct pv_mapping *mapping = leaf->mapping;

	if (!leaf->site->described)
		frame_sites_describe(sites, leaf);
	if (leaf->site->outermost != OUTERMOST_MAIN ||
	    leaf->site->frame_pointer != FRAME_POINTER_SET)
		return;

	for (size_t i = FIRST_CALLER; i + 1 < sample->frame_count; i++) {
		struct stack_frame caller = { .address = sample->frames[i], .mapping = mapping };
		/* An unwinder, such as perf inject's, gives an address inside each call. */
		struct stack_frame next_byte = { .address = caller.address + 1,
						 .mapping = mapping };

		if (caller.address <= mapping->start || caller.address >= mapping->end ||
		    follows_call(sites, &next_byte) || follows_call(sites, &caller))
			return;
		sample_fit_add_address(&caller, sample);
	}
}

void sample_fit_add_sample(struct frame_sites *sites, struct stack_frame *frame,
			   const struct pv_sample *sample, const struct processes *processes,
			   const struct viewpoint *viewpoint)
{
	const struct pv_image *image = frame->mapping->image;
	const uint64_t file_offset = mapping_file_offset(frame->mapping, frame->address);
	struct sample_fit *fit = &frame->binary->fit;
	/* The kernel read that build-id from the very file that it mapped. */
	/* A copy on huge pages is as long as those pages, whatever the size of the code. */
	const bool same_layout =
		frame->mapping->copied || (image->identity_confirmed && image->build_id_in_mapping);
	uint64_t address;

	fit->samples++;
	if (!file_code_address(frame->binary->file, file_offset, &address)) {
		if (!same_layout)
			add_example(&fit->outside_code, frame, sample, "the file has no code here");
		return;
	}
	/* Branches are better evidence, and a decoder took its addresses from some binary. */
	if (sample->branch_count || sample->event->decoded)
		return;

	frame_sites_locate(sites, frame);
	if (!same_layout && frame->mapping != fit->last_mapping) {
		fit->last_mapping = frame->mapping;
		fit->last_mapping_fits =
			mapping_fits(frame->binary->file, frame->mapping, processes, viewpoint) ||
			any_mapping_fits(frame->binary, processes, viewpoint);
	}
	if (!same_layout && !fit->last_mapping_fits)
		add_example(&fit->outside_segment, frame, sample,
			    "its mapping is not the size of the file's code");
	/* With no time, the sample may be of other code that lay there earlier. */
	if (frame->site->fit == SITE_FITS || viewpoint->time != TIME_FINAL ||
	    !processes_code_changed(processes, sample->pid, frame->mapping, frame->address, 0))
		sample_fit_add_address(frame, sample);
	if (sample->frame_count > FIRST_CALLER && sample->frames[0] == PERF_CONTEXT_USER &&
	    viewpoint->time != TIME_FINAL && !processes->perfdata->android)
		add_callers_of_main(sites, frame, sample);
}

static bool are_many_strays(const struct pv_tally *strays, uint64_t samples)
{
	return strays->count >= LEAST_STRAY_SAMPLES &&
	       pv_percent(strays->count, samples) >= LEAST_STRAY_PERCENT;
}

static bool are_many_misfits(const struct sample_fit *fit)
{
	const double percent = pv_percent(fit->misfits.count, fit->compared);

	return fit->misfits.count >= LEAST_MISFITS && fit->misfits.example_count >= 2 &&
	       percent >= (fit->misfits.example_count >= MANY_ADDRESSES
				   ? MISFIT_PERCENT_AT_MANY_ADDRESSES
				   : MISFIT_PERCENT_AT_TWO_ADDRESSES);
}

bool sample_fit_conclude(const struct sampled_binary *binary, struct pv_contradiction *ret)
{
	const struct sample_fit *fit = &binary->fit;
	struct pv_image *image = &binary->image->view;
	/* Damaged tables may have given wrong bounds for functions, and called frames sound. */
	const bool reliable = binary->has_tables && !frame_tables_damage(&binary->tables);
	const bool proven =
		reliable && fit->proof >= ENOUGH_PROOF && !fit->outside_segment.count &&
		pv_percent(fit->misfits.count, fit->compared) < MISFIT_PERCENT_AT_TWO_ADDRESSES;
	/* SPE records come here only if their opcode could not be compared. */
	const uint64_t samples = fit->samples + binary->image->counts.compared_operations;
	struct pv_contradiction found = { .image = image, .compared = samples, .widespread = true };

	if (are_many_strays(&fit->outside_code, samples)) {
		found.kind = PV_EVIDENCE_LAYOUT;
		found.tally = &fit->outside_code;
	} else if (reliable && are_many_misfits(fit)) {
		found.kind = PV_EVIDENCE_SAMPLES;
		found.tally = &fit->misfits;
		found.compared = fit->compared;
	} else if (are_many_strays(&fit->outside_segment, samples)) {
		found.kind = PV_EVIDENCE_SEGMENT;
		found.tally = &fit->outside_segment;
	}

	image->sample_fit = found.tally				? PV_SAMPLES_CONTRADICT
			    : proven				? PV_SAMPLES_PROVE
			    : fit->proof && !fit->misfits.count ? PV_SAMPLES_AGREE
								: PV_SAMPLES_UNTOLD;
	if (found.tally && binary->image->presumed_unchanged) {
		image_withdraw(binary->image);
		return false;
	}
	binary->image->samples_compared = found.tally || proven;
	if (found.tally)
		*ret = found;
	return found.tally;
}
