/* A perfvet plug-in: finds samples in binaries that were run from someone's own folders. */
#include <fnmatch.h>
#include <perfvet/check.h>
#include <stdio.h>
#include <string.h>

/* What the check keeps about each image. */
struct image_state {
	struct pv_tally samples;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	(void)state;
	if (!sample->mapping || sample->mapping->image->kind != PV_IMAGE_FILE)
		return;

	struct image_state *image = pv_image_state(run, sample->mapping->image);

	pv_examined(run);
	pv_tally_sample(run, &image->samples, sample, sample->ip);
}

static bool matches_any(const char *globs, const char *path)
{
	while (*globs) {
		const size_t length = strcspn(globs, " ");
		char glob[1024];

		snprintf(glob, sizeof(glob), "%.*s", (int)length, globs);
		if (fnmatch(glob, path, 0) == 0)
			return true;
		globs += length + strspn(globs + length, " ");
	}
	return false;
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t total = recording->totals.samples;

	(void)state;
	for (size_t i = 0; i < recording->image_count; i++) {
		const struct pv_image *image = recording->images[i];
		const struct image_state *seen = pv_image_state(run, image);
		const double percent = pv_percent(seen->samples.count, total);
		const bool material = percent >= pv_option_number(run, "min_percent");

		if (!image->target || !matches_any(pv_option_text(run, "paths"), image->path))
			continue;

		pv_report(run,
			  PV_FINDING(.cause = "path", .severity = material ? PV_WARNING : PV_NOTE,
				     .tally = &seen->samples, .total = total, .image = image),
			  "%s of the samples are in %s, which is not a released binary",
			  pv_percentage(run, percent), image->path);
	}
}

static const struct pv_option options[] = {
	{ "paths", PV_OPTION_TEXT, "/home/* /root/* /tmp/* /var/tmp/*",
	  "Globs of the places that releases are never run from, with spaces between." },
	{ "min_percent", PV_OPTION_PERCENT, "1",
	  "The share of samples in one such binary from which it is a warning, not a note." },
	{ 0 },
};

static const struct pv_check unreleased_code = {
	.size = sizeof(struct pv_check),
	.id = "unreleased-code",
	.message_id = "bbde8090787c432c9e0a2f44d11edb73",
	.severity = PV_WARNING,
	.summary = "samples in a binary that was run from a home or temporary folder",
	.explanation = "Someone was running a build of their own on the host while it was "
		       "recorded. No symbol store holds that binary, and its samples skew a "
		       "profile that is merged across the fleet.",
	.remedy = "Leave this recording out, or record only the service's cgroup (perf record -G).",
	.options = options,
	.image_state_size = sizeof(struct image_state),
	.sample = on_sample,
	.finish = finish,
};

PV_PLUGIN(&unreleased_code);
