/* Paths compared as text. Nothing here looks at the file system. */
#ifndef PERFVET_BASE_PATH_H
#define PERFVET_BASE_PATH_H

/*
 * The rest of `path` after `folder`, without a leading slash; "" if it is the folder itself. NULL
 * if it lies elsewhere, as /spool2 does for /spool.
 */
const char *path_within(const char *path, const char *folder);

#endif
