/* What the engine tells the built-in checks alone, so that it can change from release to release.
 */
#ifndef PERFVET_COMMON_HOST_H
#define PERFVET_COMMON_HOST_H

#include <perfvet/check.h>

/* Stack dumps that perfvet can unwind, and a perf that is built with libunwind cannot. */
struct libunwind_losses {
	/* The image with the most dumps whose tables only libdw finds; or NULL. */
	const struct pv_image *unindexed_image;
	uint64_t unindexed_dumps;

	/*
	 * Rooted dumps that go through a file which their process had loaded lower before an exec,
	 * and the file that most of them meet first, or NULL.
	 */
	uint64_t shadowed_dumps;
	const struct pv_image *shadowed_image;
};

const struct libunwind_losses *libunwind_losses(const struct pv_run *run);

#endif
