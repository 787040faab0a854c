/*
 * A return that leaves only an atom can carry a stretch from one image into another. If the stretch
 * then fails, either image may be the wrong one.
 */
#ifndef PERFVET_FLOW_BLAME_H
#define PERFVET_FLOW_BLAME_H

#include "flow/evidence.h"

/* Moves each such failure to the image in which it started, if that is more likely to blame. */
void blame_assign(struct flow_evidence *evidence);

#endif
