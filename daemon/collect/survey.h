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

/* The order of a survey's image roots. */
enum survey_image_root {
	SURVEY_MAPS,
	SURVEY_CACHE,
	SURVEY_LIVE_HOST,
	SURVEY_IMAGE_ROOTS,
};

/* Never NULL. */
struct plan *survey_run(const struct recording_files *files, const struct image_roots *image_roots,
			const char *this_host);

#endif
