/* Whether an archive was made for a recording, judged by build-ids alone. */
#ifndef PERFVET_PROCESS_ARCHIVE_MATCH_H
#define PERFVET_PROCESS_ARCHIVE_MATCH_H

#include "process/images.h"

/*
 * `perf archive` packs only files that the recording names, and a tarball of a whole cache has all
 * that ran. An archive of another release is neither, even if it shares some libraries.
 */
bool archive_fits_images(struct images *images);

#endif
