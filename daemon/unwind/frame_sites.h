/* What the binaries say about each address on a stack, worked out once and then looked up. */
#ifndef PERFVET_UNWIND_FRAME_SITES_H
#define PERFVET_UNWIND_FRAME_SITES_H

#include "unwind/file_code.h"
#include "unwind/sample_fit.h"
#include "unwind/stale_loads.h"
#include "unwind/startup_code.h"
#include "unwind/thread_starts.h"

#define SITE_OFFSET_BITS 40

/* All that is kept about an image whose code is at hand. */
struct sampled_binary {
	uint32_t number;
	struct image *image;
	struct elf_file *file; /* the image's, or the other build that was found in its place */
	bool describes_frames; /* the file was taken for the one that ran when stacks were judged */
	bool has_tables; /* frame_tables_support() holds; if not, the next four are unset */
	struct frame_tables tables;
	struct startup_code startup;
	struct thread_starts *thread_starts; /* NULL until they are needed */
	GHashTable *exits; /* likewise; see call_graph.c */
	struct sample_fit fit;
	int64_t framed_callers; /* distinct ones with a frame pointer, less those without */
};

enum site_fit {
	SITE_UNTOLD,
	SITE_FITS, /* an instruction starts there; a return address follows a call */
	SITE_MISFITS,
	SITE_NO_CODE,
};

struct frame_site {
	uint64_t key; /* 0: the slot is free */
	const struct unwind_rule *rule; /* NULL if no table covers it */
	uint32_t into_function; /* bytes from the function's start; 0 if that is unknown */
	enum site_fit fit : 2;
	enum frame_pointer_use frame_pointer : 2;
	enum thread_start_answer thread_start : 2;
	bool described : 1; /* all but `fit` is left out until a stack needs it */
	enum outermost_kind outermost : 2;
	bool interrupts : 1;
	bool rule_unreadable : 1;
	bool switches_stack : 1;
	bool eludes_libunwind : 1;
	bool starts_fiber : 1; /* see call_starts_fiber() */
	bool in_proof : 1; /* it has added to its binary's `fit.proof` */
};

/* One address of one process. `site` is never NULL, and is valid until the next look-up. */
struct stack_frame {
	uint64_t address;
	bool exact; /* it is the address of an instruction about to run, not a return address */
	const struct pv_mapping *mapping; /* NULL if no code is mapped there */
	struct sampled_binary *binary; /* NULL if the code is not at hand */
	struct frame_site *site;
};

struct frame_sites {
	struct images *images;
	struct sampled_binary **binaries; /* by image index */
	bool *sought; /* likewise: whether the binary has been looked for */
	size_t image_count;
	uint32_t binary_count;
	GHashTable *rules; /* each distinct struct unwind_rule once */
	struct frame_site *slots;
	unsigned bits;
	size_t count;
	size_t next_release; /* the count at which the binaries' pages are next released */
	struct stale_loads stale_loads;
	struct frame_site no_site;
	struct frame_site unkept; /* stands for any site that a full table has no room for */
};

void frame_sites_init(struct frame_sites *sites, struct images *images);
void frame_sites_done(struct frame_sites *sites);

/* What frame_sites_locate() does the first time that it meets a binary, or a site. */
void frame_sites_seek_binary(struct frame_sites *sites, const struct pv_mapping *mapping);
struct frame_site *frame_sites_add(struct frame_sites *sites, const struct stack_frame *frame);

/* A call may end its function, so a return address goes by the byte before it. */
static inline uint64_t stack_frame_file_offset(const struct stack_frame *frame)
{
	return mapping_file_offset(frame->mapping, frame->address - !frame->exact);
}

/* The frame must have a binary. False if that has no code there. */
static inline bool stack_frame_link_address(const struct stack_frame *frame, uint64_t *ret)
{
	return file_code_address(frame->binary->file, stack_frame_file_offset(frame), ret);
}

/* The frame must have a binary. */
static inline uint64_t frame_site_key(const struct stack_frame *frame)
{
	const uint64_t offset =
		MIN(stack_frame_file_offset(frame), (UINT64_C(1) << SITE_OFFSET_BITS) - 1);

	return ((uint64_t)frame->binary->number << SITE_OFFSET_BITS | offset) << 1 | frame->exact;
}

/* The slot that has the key, or else the free one in which it belongs. */
static inline struct frame_site *frame_sites_slot(const struct frame_sites *sites, uint64_t key)
{
	size_t at = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - sites->bits);

	while (G_UNLIKELY(sites->slots[at].key != key) && sites->slots[at].key)
		at = (at + 1) & (((size_t)1 << sites->bits) - 1);
	return &sites->slots[at];
}

static inline void frame_sites_find_binary(struct frame_sites *sites, struct stack_frame *frame)
{
	const struct pv_image *image = frame->mapping ? frame->mapping->image : NULL;

	if (image && G_UNLIKELY(!sites->sought[image->index]))
		frame_sites_seek_binary(sites, frame->mapping);
	frame->binary = image ? sites->binaries[image->index] : NULL;
}

/* Fills in the frame's binary and site from its other members. */
static inline void frame_sites_locate(struct frame_sites *sites, struct stack_frame *frame)
{
	frame_sites_find_binary(sites, frame);
	frame->site =
		frame->binary ? frame_sites_slot(sites, frame_site_key(frame)) : &sites->no_site;
	if (G_UNLIKELY(frame->binary && !frame->site->key))
		frame->site = frame_sites_add(sites, frame);
}

/* Completes the site. That of a binary of another build stays as if the binary were missing. */
void frame_sites_describe(struct frame_sites *sites, const struct stack_frame *frame);

/* By its main function, and by the callers that stacks have shown. */
bool sampled_binary_keeps_frame_pointers(struct sampled_binary *binary);

/* Whether the frame is in a function that threads start with. Its site must be described. */
enum thread_start_answer stack_frame_thread_start(const struct stack_frame *frame);

#endif
