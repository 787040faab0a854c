/* Turns the records that describe processes and the kernel into changes to address spaces. */
#ifndef PERFVET_PROCESS_SIDEBAND_H
#define PERFVET_PROCESS_SIDEBAND_H

#include "process/processes.h"

/* Ignores records of other types. Fails only past a limit. */
int sideband_absorb(struct processes *processes, const struct record *record);

#endif
