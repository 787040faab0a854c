/* The worker's one writable file, which holds whatever had to be copied or unpacked. */
#ifndef PERFVET_PERFDATA_SCRATCH_H
#define PERFVET_PERFDATA_SCRATCH_H

#include "perfdata/extent.h"
#include "perfdata/problems.h"

struct scratch {
	int fd;
	uint64_t size;
	uint64_t limit_bytes; /* scratch_limit; the kernel holds the file itself to it */
	struct problems *problems;
};

/* An empty extent at the end. Only the newest may grow. */
struct extent scratch_begin(struct scratch *scratch);
int scratch_append(struct scratch *scratch, struct extent *extent, const void *bytes, size_t size);

/* Refuses a compression bomb with -E2BIG long before it could fill the disk. */
int scratch_check_ratio(const struct scratch *scratch, uint64_t packed_bytes,
			uint64_t unpacked_bytes);

/* Holds to the same limit what is unpacked without being stored. Fails with -E2BIG. */
int scratch_check_size(const struct scratch *scratch, uint64_t unpacked_bytes);

/* Copies a pipe or socket to its end. */
int scratch_copy_stream(struct scratch *scratch, int fd, struct extent *ret);

#endif
