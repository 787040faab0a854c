/* The perf-PID.map files that name the code which processes made at run time. */
#ifndef PERFVET_PROCESS_PERF_MAP_H
#define PERFVET_PROCESS_PERF_MAP_H

#include <sys/stat.h>

#include "binary/symbol_file.h"
#include "process/processes.h"

/* With neither a file nor a problem, the process has no map. */
struct perf_map {
	struct symbol_file *file;
	const char *problem; /* why some or all of it could not be read */
	const char *path; /* of `file` */
	bool beside_recording; /* `file` was read there */
	struct stat status; /* of `file`, before it was read */
};

/*
 * Looks once for each process: beside the recording, as tmp/ under each --symfs, and in /tmp on the
 * host that made the recording.
 */
const struct perf_map *perf_map_of(struct images *images, uint32_t pid);

/*
 * A process in a container names its map after the id that it has there, which no record gives.
 * This finds a map of a low id that lists the address as code of this mapping; or NULL.
 */
const struct perf_map *perf_map_from_container(struct images *images,
					       const struct pv_mapping *mapping, uint64_t address);

/* Changes when a map is replaced or written to. */
uint64_t perf_map_version(const struct stat *status);

/*
 * A map says nothing of whose it is, and process ids repeat. This number tells the process from
 * others with its id, and is the same in every piece of a recording. One half is a hash of the
 * host's name, and the other of the vDSO's address, which the kernel draws anew at each exec. A
 * half is 0 if the recording does not say.
 */
uint64_t perf_map_run(const struct processes *processes, uint32_t pid);

/* Whether two such numbers cannot be of one process. */
bool perf_map_runs_differ(uint64_t a, uint64_t b);

/* Whether perf looks in a map for code in this anonymous memory. It does not for a memfd, or for
 * memory that prctl() has named. */
bool perf_map_applies(const struct image *image);

#endif
