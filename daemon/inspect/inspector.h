/*
 * Judges one ELF file by what a recording of it would lack. Each finding goes under the check that
 * would report it in that recording, so the same settings govern both.
 */
#ifndef PERFVET_INSPECT_INSPECTOR_H
#define PERFVET_INSPECT_INSPECTOR_H

#include "binary/image_roots.h"
#include "perfdata/files.h"
#include "result/inspection.h"
#include "result/result.h"

struct inspect_job {
	int fd;
	const char *path; /* within the first image root, with no links */
	bool own; /* the user builds it. Otherwise its findings are notes */
	struct image_roots image_roots;
	const struct recording_files *files; /* none but a scratch file */
};

/* A file that is never mapped as code, such as an object file, gives RESULT_NOT_A_RECORDING. */
void inspector_run(const struct inspect_job *job, struct result *result,
		   struct inspection *inspection);

#endif
