/* The perf-PID.map files that name the code which processes made at run time. */
#ifndef PERFVET_PROCESS_PERF_MAP_H
#define PERFVET_PROCESS_PERF_MAP_H

#include "process/images.h"
#include "process/symbol_file.h"

/* With neither a file nor a problem, the process has no map. */
struct perf_map {
	struct symbol_file *file;
	const char *problem; /* why some or all of it could not be read */
	bool beside_recording;
};

/*
 * Looks once for each process: beside the recording, as tmp/ under each --symfs, and in /tmp on the
 * host that made the recording.
 */
const struct perf_map *perf_map_of(struct images *images, uint32_t pid);

/* Whether perf looks in a map for code in this anonymous memory. It does not for a memfd. */
bool perf_map_applies(const struct image *image);

#endif
