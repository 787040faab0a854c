#include "common/check.h"

/* Where an image was mapped from some time on. They come in time order. */
struct load {
	uint64_t time;
	uint64_t base;
};

struct image_state {
	uint32_t load_count;
	struct pv_tally dropped;
};

static struct load *load_at(struct pv_run *run, const struct pv_image *image, size_t index)
{
	return pv_keyed_state(run, (uint64_t)image->index << 32 | index, sizeof(struct load));
}

static uint64_t base_of(const struct pv_mapping *mapping)
{
	return mapping->start - mapping->file_offset;
}

static bool is_judged(const struct pv_mapping *mapping)
{
	return mapping && mapping->image->kind == PV_IMAGE_FILE && mapping->image->target;
}

static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	const struct pv_mapping *mapping = record->mapping;
	struct image_state *image;

	if (!is_judged(mapping))
		return;

	image = pv_image_state(run, mapping->image);
	if (!image->load_count ||
	    load_at(run, mapping->image, image->load_count - 1)->base != base_of(mapping))
		*load_at(run, mapping->image, image->load_count++) =
			(struct load){ record->time, base_of(mapping) };
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	uint64_t *samples = state;
	struct image_state *image;

	if (!is_judged(sample->mapping))
		return;

	++*samples;
	image = pv_image_state(run, sample->mapping->image);
	if (image->load_count < 2 || sample->time == 0)
		return;

	const size_t latest =
		PARTITION_POINT(i, image->load_count - 1,
				load_at(run, sample->mapping->image, i + 1)->time <= sample->time);

	if (load_at(run, sample->mapping->image, latest)->base != base_of(sample->mapping))
		pv_tally_sample(run, &image->dropped, sample, sample->ip);
}

static void finish(struct pv_run *run, void *state)
{
	const uint64_t *samples = state;

	if (*samples == 0)
		return;

	pv_examined(run);
	FOR_EACH_IMAGE (image, pv_recording(run)) {
		const struct image_state *loads = pv_image_state(run, image);

		if (reaches(run, pv_percent(loads->dropped.count, *samples), "warning_percent"))
			report(FINDING(run, "bases", .tally = &loads->dropped,
				       .total = image->samples, .image = image),
			       "llvm-profgen will drop <sample|samples> in %s, which is loaded at "
			       "several addresses at once",
			       image->path);
	}
}

static const struct pv_option options[] = {
	{ "warning_percent", PV_OPTION_PERCENT, "5",
	  "It is a warning when at least this share of the targets' samples would be dropped. The "
	  "default is that of lost-records." },
	{ 0 },
};

const struct pv_check pv_check_same_binary_many_bases = {
	.size = sizeof(struct pv_check),
	.id = "same-binary-many-bases",
	.message_id = "494eb95fb9814dc3b81acda92ef61a4d",
	.severity = PV_WARNING,
	.summary = "one binary is loaded at several addresses at once",
	.explanation =
		"llvm-profgen keeps only one load address for a binary, that of the latest "
		"mapping. With address randomisation each process loads the binary at its own "
		"address, so llvm-profgen silently drops the samples of all the other processes. "
		"Processes that run one after another, forked workers and fixed-address "
		"executables are not affected.",
	.remedy = "Convert one process at a time (llvm-profgen --pid) and merge the profiles, or "
		  "record one: perf record -b -p PID.",
	.options = options,
	.consumers = PV_FOR_LLVM_PROFGEN,
	.state_size = sizeof(uint64_t),
	.image_state_size = sizeof(struct image_state),
	.record = on_record,
	.sample = on_sample,
	.finish = finish,
};
