/* The worker's one writable file, which holds whatever had to be copied or unpacked. */
#ifndef PERFVET_PERFDATA_SCRATCH_H
#define PERFVET_PERFDATA_SCRATCH_H

#include "perfdata/extent.h"
#include "perfdata/problems.h"

struct scratch {
	int fd;
	uint64_t size;
	struct problems *problems;
};

/* An empty extent at the end, on a boundary that mmap() accepts. Only the newest may grow. */
struct extent scratch_begin(struct scratch *scratch);
int scratch_append(struct scratch *scratch, struct extent *extent, const void *bytes, size_t size);

/* Copies a pipe or socket to its end. */
int scratch_copy_stream(struct scratch *scratch, int fd, struct extent *ret);

#endif
