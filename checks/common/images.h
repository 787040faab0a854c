/* What a check of the binaries says of those at hand, apart from whether they are wrong. */
#ifndef PERFVET_COMMON_IMAGES_H
#define PERFVET_COMMON_IMAGES_H

#include "common/check.h"

/* Mistakes in --binary and --symfs. */
void report_substitute(struct pv_run *run, const struct pv_image *image);
void report_unmatched_binaries(struct pv_run *run);
void report_unused_symfs(struct pv_run *run);

/* Skips the check if something keeps the whole recording from being compared with the code. */
void judge_file_coverage(struct pv_run *run);

/* Skips the check if less was compared with the code than its option min_verified_percent asks. */
void judge_coverage(struct pv_run *run);

#endif
