/* Puts one set of counts into the recording, its events and its images, where checks read them. */
#ifndef PERFVET_ENGINE_TOTALS_H
#define PERFVET_ENGINE_TOTALS_H

#include "engine/examination.h"

void totals_show_all_images(struct examination *examination, const struct counts *counts);

/* One of several lists only its own images, so that the work does not grow with their product. */
void totals_show_workload(struct examination *examination, const struct workload *workload);

/* All that a plain kernel sample needs is a name, which kallsyms of the right build gives it. */
uint64_t totals_named_by_kallsyms(const struct image *image);

#endif
