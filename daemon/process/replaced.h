/* Notices a binary that was replaced on this host while it was being recorded. */
#ifndef PERFVET_PROCESS_REPLACED_H
#define PERFVET_PROCESS_REPLACED_H

#include "process/images.h"

/*
 * perf reads build-ids by path when it exits, so the recording then has the successor's, and that
 * matches the file at the path perfectly. A program in a chroot looks the same, and is as wrong.
 */
bool image_was_replaced_while_recording(const struct images *images, const struct image *image);

#endif
