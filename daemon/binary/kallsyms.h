/* Names for kernel code, from a kallsyms of the build that ran. */
#ifndef PERFVET_BINARY_KALLSYMS_H
#define PERFVET_BINARY_KALLSYMS_H

#include "binary/images.h"

/* Reads kcore_dir/kallsyms if the recording has one, and gives kcore its symbols. */
void kallsyms_init(struct images *images);

/*
 * The first call looks in the archive, in perf's caches and at the running kernel. NULL if there is
 * no usable kallsyms, or if it cannot name this address.
 */
const struct symbol *kallsyms_symbol(struct images *images, const struct pv_mapping *mapping,
				     uint64_t address);

/* NULL if the recording has none. */
struct image *kallsyms_kernel_image(const struct images *images);

#endif
