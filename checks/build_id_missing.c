#include "common/check.h"

#define RECORD_THEM "Record with perf record --buildid-mmap."
#define RESTART "perf cannot read it from a deleted file. Restart the program, and record again."
#define KEEP_A_COPY \
	"That file is the distribution's. Keep a copy of it with the recording, for --symfs."
#define IF_NONE "That is needed only if `readelf -n` shows no build-id in the file."
#define RECORD_AGAIN                                                                             \
	"The file has one, but the kernel reads it only from a page that is already in memory. " \
	"Record again now that the program has run."
#define WRITE_IT_BACK                                                                             \
	"Only an AutoFDO newer than 0.19 needs it, and reads no samples without it. To write it " \
	"back: %s."

static void on_contradiction(struct pv_run *run, void *state, const struct pv_contradiction *found)
{
	bool *contradicted = pv_image_state(run, found->image);

	*contradicted |= found->tally->count > 0;
}

/* The file, if it was found, says whether the linker or the recorder left the build-id out. */
static struct remedy remedy_for(struct pv_run *run, const struct pv_image *image)
{
	const bool *contradicted = pv_image_state(run, image);
	const bool asked = asked_for_build_ids(run);
	const bool found = image->state == PV_IMAGE_FOUND;
	const char *link = pv_image_runtime(run, image)->build_id_remedy;
	struct remedy remedy = { .change.build_ids = !asked };

	/* The build-id of a file that did not run must not be written into the recording. */
	if (consumer_of(run)->converts && image->found_build_id && !*contradicted &&
	    image->verified_addresses && image->source != PV_SOURCE_FOUND)
		remedy.text = pv_text(run, WRITE_IT_BACK, pv_repair_command(run));
	else if (image->deleted && asked)
		remedy.text = RESTART;
	else if (image->found_build_id)
		remedy.text = asked ? RECORD_AGAIN : RECORD_THEM;
	else if (is_packaged(image->path))
		remedy.text = asked || found ? KEEP_A_COPY : RECORD_THEM;
	else if (found)
		remedy.text = remedy.by_hand = link;
	else
		remedy.text = pv_text(run, "%s%s " IF_NONE, asked ? "" : RECORD_THEM " ", link);
	return remedy;
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const bool matters = recording->has_targets && consumer_of(run)->converts;

	/* Build-ids are written last, so their loss is charged to the damage. */
	if (!recording->read_to_end)
		return;

	FOR_EACH_IMAGE (image, recording) {
		const double percent = pv_percent(image->addresses, recording->all_addresses);

		if (image->kind != PV_IMAGE_FILE || !image->addresses || !image->target)
			continue;

		pv_examined(run);
		if (!image->build_id &&
		    (recording->has_targets || reaches(run, percent, "note_percent")))
			report(FINDING(run, "absent",
				       .severity =
					       warning_if(matters && !image->verified_addresses),
				       .tally = PV_COUNT(image->addresses),
				       .total = recording->all_addresses, .image = image,
				       .remedy = remedy_for(run, image)),
			       "the recording has no build-id for %s, which holds %s of its code "
			       "addresses",
			       image->path, pv_percentage(run, percent));
	}
}

static const struct pv_option options[] = {
	{ "note_percent", PV_OPTION_PERCENT, "10",
	  "Without --target, an image is reported only if it holds at least this share of the code "
	  "addresses." },
	{ 0 },
};

const struct pv_check pv_check_build_id_missing = {
	.size = sizeof(struct pv_check),
	.id = "build-id-missing",
	.message_id = "d19a07017626482392f818a08797d37a",
	.severity = PV_NOTE,
	.summary = "a busy image has no build-id in the recording",
	.explanation =
		"Without a build-id, nothing ties the recording to one build of the binary. BOLT "
		"skips its own check, AutoFDO matches by name, and a symbol store cannot be asked "
		"for the file. The build-id is missing if perf recorded in pipe mode, with -z or "
		"with --no-buildid, or if the binary was linked without one.\n\n"
		"This is a warning for a converter's target whose code could not be compared with "
		"the recording either. Code that is generated at run time never has a build-id, "
		"and is not reported.",
	.remedy = "Link with -Wl,--build-id, and record with perf record --buildid-mmap.",
	.options = options,
	.image_state_size = sizeof(bool),
	.start = pv_run_per_workload,
	.contradiction = on_contradiction,
	.finish = finish,
};
