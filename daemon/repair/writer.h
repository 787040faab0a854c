/* Fills one output file from its start. */
#ifndef PERFVET_REPAIR_WRITER_H
#define PERFVET_REPAIR_WRITER_H

#include "perfdata/perfdata.h"

/* After a failure every call does nothing, so a caller checks once, with writer_flush(). */
struct writer {
	struct perfdata *perfdata; /* gives the byte order, and takes the reason for a failure */
	int fd;
	uint64_t size; /* so far, with what is buffered */
	size_t buffered_bytes;
	int failure;
	uint8_t buffer[]; /* WINDOW_BYTES */
};

/* The descriptor is borrowed. Free it with g_free(). */
struct writer *writer_new(struct perfdata *perfdata, int fd);

void writer_append(struct writer *writer, const void *bytes, size_t size);
void writer_append_u64(struct writer *writer, uint64_t value);

/* Appends [start, end) of the source. */
void writer_copy(struct writer *writer, const struct extent *source, uint64_t start, uint64_t end);

/* These replace bytes that have been appended. */
void writer_patch(struct writer *writer, uint64_t offset, const void *bytes, size_t size);
void writer_patch_u64(struct writer *writer, uint64_t offset, uint64_t value);

int writer_flush(struct writer *writer);

#endif
