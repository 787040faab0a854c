#include <perfvet/check.h>
#include <string.h>

/* The two busiest files under one path. */
struct path_state {
	const struct pv_image *busiest;
	const struct pv_image *other;
};

static struct path_state *state_of_path(struct pv_run *run, const char *path)
{
	/* FNV-1a. Paths are compared all the same, so a collision can only hide a finding. */
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (; *path; path++)
		hash = (hash ^ (unsigned char)*path) * UINT64_C(0x100000001b3);
	return pv_keyed_state(run, hash, sizeof(struct path_state));
}

static bool are_other_files(const struct pv_image *a, const struct pv_image *b)
{
	if (strcmp(a->path, b->path) != 0)
		return false;
	if (a->build_id && b->build_id && strcmp(a->build_id, b->build_id) != 0)
		return true;
	return !(a->build_id_in_mapping && b->build_id_in_mapping) && a->inode && b->inode &&
	       a->inode != b->inode;
}

static bool is_judged(const struct pv_image *image)
{
	return image->kind == PV_IMAGE_FILE && image->addresses && image->target;
}

static void report_pair(struct pv_run *run, const struct pv_image *busiest,
			const struct pv_image *other)
{
	const struct pv_recording *recording = pv_recording(run);
	const bool told_apart = busiest->build_id_in_mapping && other->build_id_in_mapping &&
				!(recording->consumer & PV_FOR_CONVERTERS);
	const bool material = pv_percent(other->addresses, recording->addresses) >=
			      pv_option_number(run, "warning_percent");
	const uint64_t total = busiest->addresses + other->addresses;

	pv_report(run,
		  PV_FINDING(.cause = "two-files",
			     .severity = material && !told_apart ? PV_WARNING : PV_NOTE,
			     .tally = PV_COUNT(other->addresses), .total = total, .image = busiest),
		  "%s is two different files: %" PRIu64 " of its %" PRIu64
		  " code addresses are in the second",
		  busiest->path, other->addresses, total);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);

	(void)state;
	for (size_t i = 0; i < recording->image_count; i++) {
		const struct pv_image *image = recording->images[i];
		struct path_state *path = is_judged(image) ? state_of_path(run, image->path) : NULL;

		if (path && (!path->busiest || image->addresses > path->busiest->addresses))
			path->busiest = image;
	}
	for (size_t i = 0; i < recording->image_count; i++) {
		const struct pv_image *image = recording->images[i];
		struct path_state *path = is_judged(image) ? state_of_path(run, image->path) : NULL;

		if (path && are_other_files(image, path->busiest) &&
		    (!path->other || image->addresses > path->other->addresses))
			path->other = image;
	}
	for (size_t i = 0; i < recording->image_count; i++) {
		const struct pv_image *image = recording->images[i];
		const struct path_state *path =
			is_judged(image) ? state_of_path(run, image->path) : NULL;

		if (!path)
			continue;

		pv_examined(run);
		if (image == path->other)
			report_pair(run, path->busiest, image);
		else if (image->deleted && !path->other &&
			 pv_percent(image->addresses, recording->addresses) >=
				 pv_option_number(run, "warning_percent"))
			pv_report(run,
				  PV_FINDING(.cause = "deleted", .severity = PV_NOTE,
					     .tally = PV_COUNT(image->addresses),
					     .total = recording->addresses, .image = image,
					     .remedy = "Convert with the build that was running, "
						       "not with the file now at that path. Record "
						       "with --buildid-mmap to learn which."),
				  "%s was deleted or replaced while it ran", image->path);
	}
}

static const struct pv_option options[] = {
	{ "warning_percent", PV_OPTION_PERCENT, "1",
	  "The share of code addresses that the less used file must hold for a warning, and"
	  " a deleted one for a note." },
	{ 0 },
};

const struct pv_check pv_check_image_changed_during_recording = {
	.size = sizeof(struct pv_check),
	.id = "image-changed-during-recording",
	.message_id = "f5365be12f8e4183be9d55e5071de5c8",
	.severity = PV_WARNING,
	.summary = "one path stands for two files in the same recording",
	.explanation =
		"A binary was replaced while it was being recorded, or two containers have "
		"different files at one path. perf reads build-ids by path when it exits, and "
		"converters go by name, so two builds are merged into one profile.\n\nIt is a "
		"note where the kernel gave each mapping its own build-id and no converter is "
		"named, or where one of the files is hardly used. A file that was deleted while "
		"it ran is a note too. Two inodes with one build-id are the same build.",
	.remedy = "Record with perf record --buildid-mmap, and do not deploy while recording.",
	.options = options,
	.finish = finish,
};
