/* Tells the program of a process from its libraries, with no need for the files. */
#ifndef PERFVET_PROCESS_PROGRAM_H
#define PERFVET_PROCESS_PROGRAM_H

#include "process/space.h"

/* By the file's own name, such as libm.so.6. Its folders say nothing. */
bool image_is_shared_library(const struct pv_image *image);

/* NULL if the recording does not show it. */
const struct pv_mapping *program_mapping_of(const struct space *space);

#endif
