/* Writes a repaired copy of one recording. It parses untrusted bytes, so only workers call it. */
#ifndef PERFVET_REPAIR_REPAIR_H
#define PERFVET_REPAIR_REPAIR_H

#include <perfvet/recording.h>

#include "binary/image_roots.h"
#include "perfdata/files.h"
#include "repair/log.h"

struct repair_job {
	struct recording_files files;
	const int *output_fds; /* empty files: one for files.data_fd, then one for each part */
	GHashTable *flag_options; /* of branch-flags-endian, as in struct engine_check */

	/* For a converter there is one output, and the other two say what its binary is. */
	enum pv_consumer consumer;
	struct image_roots image_roots;
	const char *const *targets; /* as in struct engine_job */
};

/* Never NULL; the caller frees it. If it has an error, the outputs are to be thrown away. */
struct repair_log *repair_run(const struct repair_job *job);

#endif
