/* The folders that a spool sorts into: clean/ and its siblings, and the subfolders in them. */
#ifndef PERFVET_SPOOL_STATUS_FOLDER_H
#define PERFVET_SPOOL_STATUS_FOLDER_H

#include "input/reader_rights.h"
#include "spool/item.h"

/*
 * Opens STATUS/SUBFOLDERS for the item, and makes what is missing. Each subfolder is left open to
 * no more people than the one that the item is in, or arrived in, at that level.
 */
int status_folder_open(const struct spool_item *item, const char *status, const char *subfolders);

/*
 * reader_rights_open() for a path in the spool, without following a link at its end. The user is
 * the owner of a recording there, and so can enter the spool itself.
 */
int spool_open_as(const struct reader_rights *rights, const struct spool_settings *spool,
		  const char *path, int flags);

/* Opens `name`, and first makes it for those whom `source_fd` is open to if it is missing. */
int folder_open_like(int source_fd, int parent_fd, const char *name);

#endif
