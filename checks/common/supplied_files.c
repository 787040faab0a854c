#include "common/images.h"

void report_substitute(struct pv_run *run, const struct pv_image *image)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_tally *addresses = PV_COUNT(image->addresses);
	const bool converted = image->target && consumer_of(run)->converts;
	const bool replaced = image->state == PV_IMAGE_FOUND && !image->missing_reason;
	const bool fatal =
		image->source == PV_SOURCE_BINARY || (converted && recording->has_targets);

	if (image->unusable_file && (fatal || replaced || image->state != PV_IMAGE_FOUND))
		report(FINDING(run, "unusable-file", .severity = error_if(fatal),
			       .tally = addresses, .total = recording->all_addresses,
			       .image = image,
			       .remedy.text = "Supply the executable or library that ran, complete "
					      "and with its code."),
		       "%s%s", image->unusable_file,
		       replaced ? pv_text(run, "; the code was read from %s instead",
					  image->found_path)
				: "");
	else if (image->rebuilt_on_host && (recording->has_targets || converted))
		report(FINDING(run, "replaced",
			       .severity = warning_if(converted && recording->has_targets),
			       .tally = addresses, .total = recording->all_addresses,
			       .image = image,
			       .remedy.text = "Name the file that the converter will get with "
					      "--binary. If that is the new build, record again."),
		       "%s has been rebuilt since the recording, which fits only perf's copy of "
		       "the old build, %s",
		       image->path, image->found_path);
}

/* A spool may list the binaries of several programs, so it is an error only if none of them ran. */
void report_unmatched_binaries(struct pv_run *run)
{
	const struct pv_binary *binary;

	for (size_t i = 0; (binary = pv_binary_at(run, i)); i++)
		if (binary->matched)
			return;

	binary = pv_binary_at(run, 0);
	if (binary && pv_recording(run)->all_addresses)
		report(FINDING(run, "not-mapped",
			       .remedy.text = "Give --binary the file that ran. Without a build-id "
					      "in the recording, it must also have the name that "
					      "it ran under."),
		       "nothing in the recording has the build-id or the name of %s%s%s%s",
		       binary->path, binary->defect ? ", which " : "", binary->defect ?: "",
		       pv_binary_at(run, 1) ? ", nor of any other --binary" : "");
}

void report_unused_symfs(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_image *busiest = NULL;

	FOR_EACH_IMAGE (image, recording) {
		if (image->addresses && (image->source == PV_SOURCE_ROOT || image->unusable_file))
			return;
		if (image->kind == PV_IMAGE_FILE && image->source == PV_SOURCE_FOUND)
			busiest = busier(busiest, image);
	}
	if (recording->symfs && busiest)
		report(FINDING(run, "symfs-unused", .severity = PV_NOTE,
			       .remedy.text = "Put each binary under --symfs at its full recorded "
					      "path, or name the file itself with --binary."),
		       "--symfs %s supplied no binary; it has no %s%s", recording->symfs,
		       busiest->path,
		       busiest->state == PV_IMAGE_FOUND
			       ? pv_text(run, ", so %s was used instead", busiest->found_path)
			       : "");
}
