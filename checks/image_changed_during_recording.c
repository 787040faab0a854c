#include "common/check.h"

#define IDENTIFY_FILES "Record with perf record --buildid-mmap, so that each file is identified."

/* The two busiest files under one path. */
struct path_state {
	const struct pv_image *busiest;
	const struct pv_image *other;
};

/* When it was mapped. Mappings come in time order. */
struct image_state {
	bool seen;
	uint64_t first_time;
	uint64_t last_time;
	uint64_t container; /* the first that is known to have mapped it */
};

/* NULL for an image that is not judged. */
static struct path_state *path_of(struct pv_run *run, const struct pv_image *image)
{
	if (image->kind != PV_IMAGE_FILE || !image->addresses || !image->target)
		return NULL;
	/* Paths are compared all the same, so a collision can only hide a finding. */
	return pv_keyed_state(run, path_key(1, image->path), sizeof(struct path_state));
}

/* That is as it should be, but a converter goes by the path all the same. */
static bool are_in_other_containers(struct pv_run *run, const struct pv_image *a,
				    const struct pv_image *b)
{
	const struct image_state *one = pv_image_state(pv_file_run(run), a);
	const struct image_state *other = pv_image_state(pv_file_run(run), b);

	return one->container && other->container && one->container != other->container &&
	       !consumer_of(run)->converts;
}

static bool are_other_files(struct pv_run *run, const struct pv_image *a, const struct pv_image *b)
{
	if (strcmp(a->path, b->path) != 0 || are_in_other_containers(run, a, b))
		return false;
	if (a->build_id && b->build_id && strcmp(a->build_id, b->build_id) != 0)
		return true;
	/* Copies of one build, as in two containers, have two inodes, and the samples fit both. */
	if (a->sample_fit >= PV_SAMPLES_AGREE && b->sample_fit >= PV_SAMPLES_AGREE)
		return false;
	return !(a->build_id_in_mapping && b->build_id_in_mapping) && a->inode && b->inode &&
	       a->inode != b->inode;
}

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	struct image_state *mapped;

	if (!record->mapping)
		return;

	mapped = pv_image_state(run, record->mapping->image);
	if (!mapped->seen)
		mapped->first_time = record->time;
	mapped->last_time = record->time;
	mapped->container = mapped->container ?: pv_container_of(run, record->mapping);
	mapped->seen = true;
}

/* A deploy ends one file's mapping and starts another's. Containers go on side by side. */
static bool took_over(struct pv_run *run, const struct pv_image *newer,
		      const struct pv_image *older)
{
	const struct image_state *new_times = pv_image_state(pv_file_run(run), newer);
	const struct image_state *old_times = pv_image_state(pv_file_run(run), older);

	return new_times->first_time > old_times->last_time;
}

static bool is_material(const struct pv_run *run, const struct pv_image *image)
{
	return reaches(run, pv_percent(image->addresses, pv_recording(run)->addresses),
		       "warning_percent");
}

/* With build-ids in the mappings, perf keeps the two builds apart, and only converters do not. */
static struct remedy remedy_for_pair(struct pv_run *run, bool told_apart, bool deployed)
{
	if (told_apart && consumer_of(run)->converts)
		return BY_HAND("perf keeps the two apart, but converters go by name. Keep one "
			       "build's samples with perfvet repair --for TOOL --binary FILE.");
	if (told_apart)
		return BY_HAND("Nothing is needed: perf keeps the two apart by their build-ids.");
	if (asked_for_build_ids(run))
		return BY_HAND(
			"Restart what still runs the old file, and do not deploy while recording.");
	return (struct remedy){ deployed ? NULL : IDENTIFY_FILES, .change.build_ids = true };
}

static void report_pair(struct pv_run *run, const struct pv_image *busiest,
			const struct pv_image *other)
{
	const bool converted = consumer_of(run)->converts;
	const bool told_apart = busiest->build_id_in_mapping && other->build_id_in_mapping;
	const bool deployed = took_over(run, busiest, other) || took_over(run, other, busiest);
	const uint64_t total = busiest->addresses + other->addresses;

	if (!is_material(run, other))
		return;

	report(FINDING(run, "two-files",
		       .severity = warning_if(converted || (deployed && !told_apart)),
		       .tally = PV_COUNT(other->addresses), .total = total, .image = busiest,
		       .remedy = remedy_for_pair(run, told_apart, deployed)),
	       "%s is two different files: %s of its %s code addresses {is|are} in the second",
	       busiest->path, pv_number(run, other->addresses), pv_number(run, total));
}

static const char *remedy_for_deleted(struct pv_run *run, const struct pv_image *image)
{
	return pv_text(run, "Use the build that was running, not the file now at that path. %s",
		       image->build_id_in_mapping
			       ? pv_text(run, "Its build-id is %s.", image->build_id)
		       : asked_for_build_ids(run) ? "Restart the program before the next recording."
						  : "Record with --buildid-mmap to learn which.");
}

static void report_single(struct pv_run *run, const struct pv_image *image)
{
	const struct pv_tally *addresses = PV_COUNT(image->addresses);
	const uint64_t total = pv_recording(run)->addresses;

	if (!is_material(run, image))
		return;

	if (image->replaced_while_recording)
		report(FINDING(run, "replaced", .tally = addresses, .total = total, .image = image,
			       .remedy = remedy_for_pair(run, false, true)),
		       "the recording has the build-id of the file now at %s, but another ran: it "
		       "was replaced meanwhile, or ran in a chroot",
		       image->path);
	else if (image->deleted)
		report(FINDING(run, "deleted", .severity = PV_NOTE, .tally = addresses,
			       .total = total, .image = image,
			       .remedy.text = remedy_for_deleted(run, image)),
		       "%s was deleted or replaced while it ran", image->path);
}

static void rank_by_path(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);

	FOR_EACH_IMAGE (image, recording) {
		struct path_state *path = path_of(run, image);

		if (path)
			path->busiest = busier(path->busiest, image);
	}
	FOR_EACH_IMAGE (image, recording) {
		struct path_state *path = path_of(run, image);

		if (path && are_other_files(run, image, path->busiest))
			path->other = busier(path->other, image);
	}
}

static void finish(struct pv_run *run, void *state)
{
	rank_by_path(run);
	FOR_EACH_IMAGE (image, pv_recording(run)) {
		const struct path_state *path = path_of(run, image);

		if (!path)
			continue;

		pv_examined(run);
		if (image == path->other)
			report_pair(run, path->busiest, image);
		else if (!path->other || !is_material(run, path->other))
			report_single(run, image);
	}
}

static const struct pv_option options[] = {
	{ "warning_percent", PV_OPTION_PERCENT, "1",
	  "A file counts only if it holds at least this share of the code addresses, which leaves "
	  "out libraries that are hardly used." },
	{ 0 },
};

const struct pv_check pv_check_image_changed_during_recording = {
	.size = sizeof(struct pv_check),
	.id = "image-changed-during-recording",
	.message_id = "f5365be12f8e4183be9d55e5071de5c8",
	.severity = PV_WARNING,
	.summary = "one path names two different files in the same recording",
	.explanation =
		"A binary was replaced during the recording, or two containers have different "
		"files at the same path. perf reads build-ids by path when it exits, and "
		"converters match by name, so the two builds are merged into one profile. If the "
		"new file never ran, the replacement can be seen only on the host that recorded, "
		"and only in the original file that perf wrote.\n\n"
		"Unless --for names a converter, two files in two workloads or containers are not "
		"reported, and it is only a note if they ran side by side or if the kernel gave "
		"each mapping its own build-id. A file that was deleted while it ran is also a "
		"note.",
	.remedy = "Record with perf record --buildid-mmap, and do not deploy while recording.",
	.options = options,
	.image_state_size = sizeof(struct image_state),
	.start = pv_run_per_workload,
	.record = on_record,
	.finish = finish,
};
