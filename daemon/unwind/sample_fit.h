/*
 * Weighs what plain samples and return addresses say about a binary. A build-id is no proof: for a
 * program in a container or a chroot, perf may store that of the host's file at the same path.
 */
#ifndef PERFVET_UNWIND_SAMPLE_FIT_H
#define PERFVET_UNWIND_SAMPLE_FIT_H

#include <perfvet/sample.h>
#include <perfvet/trace.h>

#include "process/processes.h"

struct sample_fit {
	uint64_t samples;
	struct pv_tally outside_code;
	struct pv_tally outside_segment; /* samples in a mapping that is not the size of the code */
	const struct pv_mapping *last_mapping;
	bool last_mapping_fits;
	bool all_mappings_tried;
	bool some_mapping_fits;

	uint64_t compared; /* sampled addresses and return addresses */
	struct pv_tally misfits; /* its examples are all at different addresses */
	uint64_t proof; /* grows with each distinct address that fits */
};

struct frame_sites;
struct stack_frame;
struct sampled_binary;

/* For the frame of the sample's own address, which has a binary but no site yet. */
void sample_fit_add_sample(struct frame_sites *sites, struct stack_frame *frame,
			   const struct pv_sample *sample, const struct processes *processes,
			   const struct viewpoint *viewpoint);

/* For a frame that has a binary, and that would fit if the binary were the one that ran. */
void sample_fit_add_address(const struct stack_frame *frame, const struct pv_sample *sample);

/* Sets the image's `sample_fit`. False if nothing contradicts the binary. */
bool sample_fit_conclude(const struct sampled_binary *binary, struct pv_contradiction *ret);

#endif
