/* Shows checks the records other than samples. */
#ifndef PERFVET_ENGINE_RECORDS_H
#define PERFVET_ENGINE_RECORDS_H

#include "engine/examination.h"

/* Mappings and AUX records, which the first pass has collected. */
void records_show_collected(struct examination *examination);

/* Ignores those, and types that checks have no view of. */
void records_show(struct examination *examination, const struct record *record);

#endif
