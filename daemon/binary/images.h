/* The files that a recording says were mapped, one entry per path and build. */
#ifndef PERFVET_BINARY_IMAGES_H
#define PERFVET_BINARY_IMAGES_H

#include "binary/archive.h"
#include "binary/image_roots.h"

#define KERNEL_IMAGE_PATH "[kernel.kallsyms]"
#define DELETED_SUFFIX " (deleted)"
#define GENERATED_KERNEL_CODE_PATH "generated kernel code"

/* See process/counts.h. */
struct image_counts {
	uint64_t samples;
	uint64_t sampled_ips; /* those of a branch stream count as branch ends instead */
	uint64_t named;
	uint64_t unnamed;
	uint64_t compared_operations; /* samples that Arm SPE describes, held to their opcodes */
	uint64_t branch_ends;
	uint64_t compared_branch_ends;
};

struct image {
	struct pv_image view;
	struct build_id build_id;
	struct build_id saved_id; /* in its stead, from the manifest; see binary/manifest.h */
	const struct binary *binary; /* the --binary that stands for it, or NULL */
	const char *listed_path; /* the kernel's or a module's, in the build-id table */
	const char *reference_symbol; /* the kernel's, whose address its mapping gives */
	uint64_t reference_address;
	uint32_t device_major; /* of view.inode */
	uint32_t device_minor;

	/* Set by image_find(). */
	bool sought; /* read and written atomically */
	struct elf_file *file; /* NULL unless PV_IMAGE_FOUND */
	bool has_code;
	bool presumed_unchanged; /* see image_open_if_unchanged() */
	struct elf_file *other_build; /* NULL unless PV_IMAGE_OTHER_BUILD */
	uint64_t slide; /* of the kernel, from where it was linked to where it ran */

	/* See image_debug_file(). */
	struct elf_file *debug_file;
	bool debug_file_sought;

	struct image_counts counts; /* see counts_show_image() */
	bool samples_compared; /* its plain samples have proved or contradicted the file */
	/* Hardware trace is followed for the recording as a whole. */
	uint64_t trace_branches;
	uint64_t followed_trace_branches;
};

/* What a mapping record says of its file. */
struct image_name {
	const char *path;
	struct build_id build_id;
	uint32_t device_major;
	uint32_t device_minor;
	uint64_t inode;
	bool kernel_mode;
};

/* See binary/kallsyms.h. */
struct kallsyms {
	struct kallsyms_text *file; /* NULL if none is usable */
	const char *path;
	uint64_t slide; /* from its addresses to the recording's */
	const char *problem; /* with the first one that was found and was of no use */
	bool sought;
};

struct images {
	/*
	 * While threads share a recording, whoever may open files, load symbols, keep texts or call
	 * a check holds this. Looking up mappings and reading the code of a found image need no
	 * lock.
	 */
	GRecMutex lock;
	struct perfdata *perfdata;
	const struct image_roots *image_roots;
	const char *const *targets;
	unsigned machines; /* enum machine bits */
	bool recorded_here;

	GPtrArray *list; /* struct image */
	GHashTable *by_name;
	GPtrArray *files; /* every struct elf_file in use */
	GPtrArray *binaries; /* struct binary */
	struct elf_file *kcore;
	struct image_archive *archive;
	struct kallsyms kallsyms;
	struct json_object *manifest; /* NULL if the recording has none */
	GHashTable *perf_maps; /* by pid; see process/perf_map.h */
};

void images_init(struct images *images, struct perfdata *perfdata,
		 const struct image_roots *image_roots, const char *const *targets);
void images_done(struct images *images);

struct image *images_intern(struct images *images, const struct image_name *name);

/* Gives images that came without a build-id the one in the recording's table. */
void images_apply_build_id_table(struct images *images);

/* Formats a string that lives as long as the recording is open. */
const char *images_text(struct images *images, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* By the file's own name, such as libm.so.6. Its folders say nothing. */
bool image_is_shared_library(const struct pv_image *image);

/* In hexadecimal; NULL if there is no id. */
const char *images_build_id_text(struct images *images, const struct build_id *id);

#define FOR_EACH_IMAGE_ROOT(image_root, images)                                                   \
	for (const struct image_root *(image_root) = (images)->image_roots->list;                 \
	     (size_t)((image_root) - (images)->image_roots->list) < (images)->image_roots->count; \
	     (image_root)++)

/* This machine's /, or NULL if it is not to be searched. */
const struct image_root *images_host(const struct images *images);

/* A descriptor that the caller owns, or a negative errno. A NULL image root holds nothing. */
int images_open(const struct images *images, const struct image_root *image_root, const char *path);

/* What caches and archives know it by. */
static inline const struct build_id *image_cache_id(const struct image *image)
{
	return image->build_id.size ? &image->build_id : &image->saved_id;
}

/* Whether the file has that id, and holds code. */
bool image_is_cached_as(const struct image *image, const struct elf_file *file);

static inline struct image *image_of(const struct pv_mapping *mapping)
{
	return (struct image *)mapping->image;
}

/* Not for the kernel, whose mapping gives no offset in a file. */
static inline uint64_t mapping_file_offset(const struct pv_mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->file_offset;
}

static inline bool image_is_kernel_code(const struct image *image)
{
	return image->view.kind == PV_IMAGE_KERNEL || image->view.kind == PV_IMAGE_MODULE;
}

#endif
