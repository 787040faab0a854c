/* Paths in spools. Uploaders control them, so no symlink inside a spool is followed. */
#ifndef PERFVET_SPOOL_ITEM_H
#define PERFVET_SPOOL_ITEM_H

#include "config/settings.h"

/* A name in an open folder. The strings are borrowed. */
struct spool_item {
	const struct spool_settings *spool;
	const char *path; /* absolute */
	const char *name; /* the end of `path` */
	int folder_fd;
};

/* The spool that `path` is or lies in, or NULL. */
const struct spool_settings *spool_containing(const struct settings *settings, const char *path);

/* Whether anything has the name, even a link that leads nowhere. */
bool folder_has(int folder_fd, const char *name);

/* Replaces the descriptor by that of its subfolder, or by a negative errno. */
void folder_descend(int *fd, const char *name);

/* Opens a folder for reading. */
int spool_open_folder(const struct spool_settings *spool, const char *folder);

/* Opens the folder that `path` is in. -ENOENT also if that is in no spool, or is not a folder. */
int spool_item_open(const struct settings *settings, const char *path, struct spool_item *ret);

/* Another name in the same folder. It borrows the descriptor, so it needs no spool_item_done(). */
struct spool_item spool_item_beside(const struct spool_item *item, const char *path);

void spool_item_done(struct spool_item *item);
#define AUTO_SPOOL_ITEM(name) \
	__attribute__((cleanup(spool_item_done))) struct spool_item name = { .folder_fd = -1 }

#endif
