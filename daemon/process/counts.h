/*
 * How much ran where: the counts of some samples, by event, image and process. They are apart from
 * the events and images themselves, so that a file, each of its workloads and each thread can have
 * their own.
 */
#ifndef PERFVET_PROCESS_COUNTS_H
#define PERFVET_PROCESS_COUNTS_H

#include "base/table_memory.h"
#include "binary/images.h"

#define COUNTS_RECENT_IMAGES 16

struct event_counts {
	struct pv_totals totals;
	double weight;
};

struct counts {
	size_t event_count;
	struct event_counts *by_event;
	GHashTable *by_image; /* struct image_counts, by struct image */
	GHashTable *by_pid; /* samples, as uint64_t */
	uint64_t unmapped_addresses;
	uint64_t first_time; /* UINT64_MAX until a sample has a usable time */
	uint64_t last_time;

	/* These spare nearly every look-up. */
	struct recent_image {
		const struct pv_image *image;
		struct image_counts *counts;
	} recent[COUNTS_RECENT_IMAGES];
	uint32_t latest_pid;
	uint64_t *latest_pid_samples;
};

/* After the first pass. */
void counts_init(struct counts *counts, const struct perfdata *perfdata);
void counts_done(struct counts *counts);

static inline struct image_counts *counts_of_image(struct counts *counts,
						   const struct pv_image *image)
{
	struct recent_image *recent = &counts->recent[image->index % COUNTS_RECENT_IMAGES];

	if (recent->image != image)
		*recent = (struct recent_image){ image, table_entry(counts->by_image, image,
								    sizeof(struct image_counts)) };
	return recent->counts;
}

static inline uint64_t *counts_of_pid(struct counts *counts, uint32_t pid)
{
	if (!counts->latest_pid_samples || counts->latest_pid != pid) {
		counts->latest_pid = pid;
		counts->latest_pid_samples =
			table_entry(counts->by_pid, GUINT_TO_POINTER(pid), sizeof(uint64_t));
	}
	return counts->latest_pid_samples;
}

void counts_add(struct counts *sum, const struct counts *part);

uint64_t counts_samples(const struct counts *counts);

/* Gives the image its share of them as its `counts`, and in the view that checks see. */
void counts_show_image(const struct counts *counts, struct image *image);

#endif
