/* The descriptors that make up one recording. All are borrowed; an absent one is -1. */
#ifndef PERFVET_PERFDATA_FILES_H
#define PERFVET_PERFDATA_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A data.N file of a directory recording. */
struct recording_part {
	int fd;
	const char *name;
};

struct recording_files {
	int data_fd; /* the file, a directory's `data`, or a stream such as standard input */
	int scratch_fd; /* an empty unlinked file, for streams and for what is unpacked */
	uint64_t scratch_limit_bytes; /* 0 means the default */
	bool directory;
	const struct recording_part *parts; /* sorted by name */
	size_t part_count;
	int kcore_fd; /* kcore_dir/kcore */
	int kallsyms_fd; /* kcore_dir/kallsyms */
	int archive_fd; /* the tarball that `perf archive` made for it */

	/* What the daemon knows from other arrivals in the spool. */
	const int *other_archive_fds; /* tarballs that hold builds which it lacks */
	size_t other_archive_count;
	const uint32_t *foreign_map_pids; /* the map beside it is that of another process */
	size_t foreign_map_count;
};

#define RECORDING_FILES_NONE                          \
	((struct recording_files){ .data_fd = -1,     \
				   .scratch_fd = -1,  \
				   .kcore_fd = -1,    \
				   .kallsyms_fd = -1, \
				   .archive_fd = -1 })

#endif
