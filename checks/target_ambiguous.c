#include "common/check.h"

static void on_contradiction(struct pv_run *run, void *state, const struct pv_contradiction *found)
{
	if (found->widespread && found->tally->count)
		*(bool *)pv_image_state(run, found->image) = true;
}

static bool is_contradicted(struct pv_run *run, const struct pv_image *image)
{
	return *(const bool *)pv_image_state(run, image);
}

static bool shares_name(const struct pv_image *target, const struct pv_image *other)
{
	const char *name = pv_base_name(other->path);

	return strcmp(name, pv_base_name(target->path)) == 0 ||
	       (target->source == PV_SOURCE_BINARY &&
		strcmp(name, pv_base_name(target->found_path)) == 0);
}

/* Without build-ids that tell them apart, the code does: it fits one and not the other. */
static bool is_another_build(struct pv_run *run, const struct pv_image *target,
			     const struct pv_image *other)
{
	if (target->build_id && other->build_id && strcmp(target->build_id, other->build_id) != 0)
		return true;
	return target->verified_addresses && is_contradicted(run, other);
}

static bool has_code_that_ran(const struct pv_image *image)
{
	return image->kind == PV_IMAGE_FILE && image->addresses;
}

static void report_blend(struct pv_run *run, const struct pv_image *target,
			 const struct pv_image *busiest_other, uint64_t foreign, uint64_t total)
{
	const double percent = pv_percent(foreign, total);
	const char *which =
		pv_binary_at(run, 0)
			? "this build's samples"
			: "one build's samples, by adding --binary and its file to this";

	report(FINDING(run, "builds",
		       .severity = warning_if(reaches(run, percent, "warning_percent")),
		       .tally = PV_COUNT(foreign), .total = total, .image = target,
		       .remedy.text =
			       pv_text(run, "Keep only %s: %s.", which, pv_repair_command(run))),
	       "%s will blend another build into the profile of %s: %s of the code addresses under "
	       "that name belong to %s%s%s",
	       consumer_of(run)->oldest_name, target->path, pv_percentage(run, percent),
	       busiest_other->path, busiest_other->build_id ? ", build-id " : "",
	       busiest_other->build_id ?: "");
}

/* Of several targets with one name, only the busiest is judged, so that there is one finding. */
static void judge(struct pv_run *run, const struct pv_image *target)
{
	const struct pv_image *busiest_other = NULL;
	uint64_t foreign = 0;
	uint64_t total = 0;

	pv_examined(run);
	FOR_EACH_IMAGE (other, pv_recording(run)) {
		if (!has_code_that_ran(other) || !shares_name(target, other))
			continue;
		if (other->target && !is_contradicted(run, other) &&
		    (other->addresses > target->addresses ||
		     (other->addresses == target->addresses && other->index < target->index)))
			return;

		total += other->addresses;
		/* Without --binary, image-changed-during-recording has two builds at one path. */
		if (!is_another_build(run, target, other) ||
		    (target->source != PV_SOURCE_BINARY && strcmp(other->path, target->path) == 0))
			continue;
		foreign += other->addresses;
		busiest_other = busier(busiest_other, other);
	}
	if (busiest_other)
		report_blend(run, target, busiest_other, foreign, total);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);

	FOR_EACH_IMAGE (image, recording) {
		/* Without --target every image is one, but only a busy one is worth converting. */
		if (image->target && has_code_that_ran(image) && !is_contradicted(run, image) &&
		    pv_percent(image->addresses, recording->addresses) >=
			    (recording->has_targets ? 1 : CONVERTIBLE_PERCENT))
			judge(run, image);
	}
}

static const struct pv_option options[] = {
	{ "warning_percent", PV_OPTION_PERCENT, "1",
	  "It is a warning when other builds hold at least this share of the code addresses under "
	  "the target's name, and otherwise a note." },
	{ 0 },
};

const struct pv_check pv_check_target_ambiguous = {
	.size = sizeof(struct pv_check),
	.id = "target-ambiguous",
	.message_id = "ee238d48593b48de9decfd783590fe6b",
	.severity = PV_WARNING,
	.summary = "two builds with the target's name ran, and the converter will blend them",
	.explanation =
		"perf2bolt, llvm-profgen and AutoFDO 0.19 take the samples of every process that "
		"maps a file with the binary's base name, whatever its folder or build-id. If two "
		"releases ran side by side, the other one's addresses are looked up in this "
		"binary. The converter exits with 0, and the profile is wrong. Newer AutoFDO tells "
		"the builds apart by their build-ids.\n\n"
		"Copies of one build at several paths are not reported.",
	.remedy = "Keep only one build's samples: perfvet repair --for TOOL --binary FILE "
		  "RECORDING -o repaired.data.",
	.options = options,
	.consumers = PV_FOR_CONVERTERS,
	.image_state_size = sizeof(bool),
	.contradiction = on_contradiction,
	.finish = finish,
};
