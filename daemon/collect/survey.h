/*
 * Finds what a recording needs from the running host. It reads files that containers control, so
 * only workers call it.
 *
 *     sightings -> binaries, kernel, perf_maps, containers -> plan
 */
#ifndef PERFVET_COLLECT_SURVEY_H
#define PERFVET_COLLECT_SURVEY_H

#include "binary/image_roots.h"
#include "collect/plan.h"
#include "perfdata/files.h"

/* The order of a survey's roots. */
enum survey_root {
	SURVEY_ROOT_MAPS,
	SURVEY_ROOT_CACHE,
	SURVEY_ROOT_LIVE,
	SURVEY_ROOTS,
};

/* Never NULL. */
struct plan *survey_run(const struct recording_files *files, const struct image_roots *roots,
			const char *this_host);

#endif
