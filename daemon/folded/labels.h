/* The words in a line of folded stacks. Each is made once, so stacks are arrays of pointers. */
#ifndef PERFVET_FOLDED_LABELS_H
#define PERFVET_FOLDED_LABELS_H

#include "process/processes.h"
#include "unwind/frame_sites.h"

#define LABEL_CACHE_BITS 13

struct label {
	const struct pv_image *named_by; /* whose file the text was read from; or NULL */
	char text[]; /* escaped, so that it cannot break a line's format */
};

struct labels {
	const struct processes *processes;
	struct frame_sites *sites;
	GHashTable *all;
	GHashTable *by_symbol;
	GHashTable *cuts; /* by image */
	const struct label **programs; /* by the index of a process */
	const struct label *missing_caller;
	const struct label *unverified;
	const struct label *unknown;
	struct recent_label {
		const struct pv_mapping *mapping;
		uint64_t address;
		const struct label *label;
	} recent[1 << LABEL_CACHE_BITS];
};

/* `labels` must be zeroed. */
void labels_init(struct labels *labels, const struct processes *processes,
		 struct frame_sites *sites);
void labels_done(struct labels *labels);

/* What label_of_code() does unless it has been asked the same lately. */
const struct label *label_look_up(struct labels *labels, const struct pv_mapping *mapping,
				  uint64_t address);

/* In these three, the mapping or the process may be NULL. */
static inline const struct label *label_of_code(struct labels *labels,
						const struct pv_mapping *mapping, uint64_t address)
{
	struct recent_label *recent =
		&labels->recent[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LABEL_CACHE_BITS)];

	if (!mapping)
		return labels->unknown;
	if (recent->mapping != mapping || recent->address != address)
		*recent = (struct recent_label){ mapping, address,
						 label_look_up(labels, mapping, address) };
	return recent->label;
}

const struct label *label_of_cut(struct labels *labels, const struct pv_mapping *mapping);
const struct label *label_of_program(struct labels *labels, const struct process *process);

/* After the last sample. A file that the samples have contradicted names nothing. */
const char *label_final_text(struct labels *labels, const struct label *label);

#endif
