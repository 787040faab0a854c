/* When each thread began and ended, as far as the recording shows. */
#ifndef PERFVET_PROCESS_LIFETIMES_H
#define PERFVET_PROCESS_LIFETIMES_H

#include <glib.h>

#include "common/tasks.h"

/*
 * Takes a struct task for each FORK record, with no end, and for each EXIT record, with no start.
 * Leaves one for each thread, in the order of their starts.
 */
void lifetimes_pair(GArray *tasks);

#endif
