#include "common/images.h"

static uint64_t unverified_in(const struct pv_image *image)
{
	return image && image->target && !image->unverifiable
		       ? image->addresses - image->verified_addresses
		       : 0;
}

/* Only on x86 does a bare sampled address say anything about the code under it. */
static bool can_prove_a_file(const struct pv_recording *recording)
{
	FOR_EACH_EVENT (event, recording)
		if (event->producer != PV_PRODUCER_NONE)
			return true;
	return recording->trace_bytes || recording->totals.callchains || !recording->arch ||
	       strcmp(recording->arch, "x86_64") == 0;
}

static const char *how_to_get_build_id(const struct pv_run *run, const struct pv_image *image)
{
	if (!asked_for_build_ids(run) && (image->found_build_id || image->state != PV_IMAGE_FOUND))
		return "record with --buildid-mmap";
	if (image->deleted)
		return "restart the program, whose file was deleted";
	return image->found_build_id || is_packaged(image->path) ? "record again"
								 : "link with -Wl,--build-id";
}

static const char *why_unverified(struct pv_run *run, const struct pv_image *image)
{
	if (image->kind == PV_IMAGE_FILE && !image->build_id &&
	    !can_prove_a_file(pv_recording(run)))
		return pv_text(run,
			       "the recording has neither its build-id nor addresses that can be "
			       "compared; %s",
			       how_to_get_build_id(run, image));
	if (image->missing_reason)
		return image->missing_reason;
	if (image->build_id)
		return "the file that was found has no build-id, and the samples are too few to "
		       "prove it";
	return pv_text(run,
		       "the recording has no build-id for it, and the samples are too few to prove "
		       "the file; record for longer, or %s",
		       how_to_get_build_id(run, image));
}

static const char *explain_gap(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_image *busiest = NULL;
	uint64_t unmapped = recording->addresses;

	FOR_EACH_IMAGE (image, recording) {
		unmapped -= image->target && !image->unverifiable ? image->addresses : 0;
		if (unverified_in(image) > unverified_in(busiest))
			busiest = image;
	}
	if (!busiest)
		return pv_text(run, "%s of the code addresses lie in no mapping",
			       pv_percentage(run, pv_percent(unmapped, recording->addresses)));

	return pv_text(run, "%s of the code addresses lie in %s%s; %s",
		       pv_percentage(run, pv_percent(unverified_in(busiest), recording->addresses)),
		       busiest->path,
		       unmapped > unverified_in(busiest) ? ", and more in no mapping" : "",
		       why_unverified(run, busiest));
}

/* With nearly everything in code made at run time, the few other addresses decide nothing. */
static bool nearly_all_unverifiable(const struct pv_recording *recording)
{
	return !recording->has_targets &&
	       pv_percent(recording->addresses, recording->all_addresses) < 1;
}

void judge_file_coverage(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);

	if (recording->undecoded_trace)
		pv_skip(run, "%s", recording->undecoded_trace);
	else if (recording->has_targets && !recording->addresses)
		pv_skip(run, "no code address lies in an image that --target or --binary names");
	else if (has_flow_trace(recording) && !recording->trace_branches)
		pv_skip(run, "the trace has no branch that can be decoded; record for longer");
	else if (pv_percent(recording->spe->without_thread, recording->spe->records) >
		 100 - pv_option_number(run, "min_verified_percent"))
		pv_skip(run, "neither contexts nor switch records say whose the SPE records are; "
			     "record as root, or with --per-thread");
}

void judge_coverage(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const double percent = pv_percent(recording->verified_addresses, recording->addresses);

	if (recording->addresses && !nearly_all_unverifiable(recording) &&
	    (!reaches(run, percent, "min_verified_percent") || percent == 0))
		pv_skip(run, "%s", explain_gap(run));
	else if (recording->addresses && percent > 0)
		pv_examined(run);
}
