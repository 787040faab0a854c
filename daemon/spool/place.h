/* Paths inside spools. Uploaders control them, so no symlink below a spool's root is followed. */
#ifndef PERFVET_SPOOL_PLACE_H
#define PERFVET_SPOOL_PLACE_H

#include "config/settings.h"

/* A name in an open folder. The strings are borrowed. */
struct place {
	const struct spool_settings *spool;
	const char *path; /* absolute */
	const char *name; /* the end of `path` */
	int folder_fd;
};

/* The spool that `path` is or lies in, or NULL. */
const struct spool_settings *place_find_spool(const struct settings *settings, const char *path);

/* The part of `path` below its spool; empty for the spool itself. */
const char *place_relative(const struct spool_settings *spool, const char *path);

/* Opens a folder for reading, and makes what is missing below the spool if `create` is set. */
int place_open_folder(const struct spool_settings *spool, const char *folder, bool create);

/* Opens the folder that `path` is in. -ENOENT also if that is in no spool, or is not a folder. */
int place_open(const struct settings *settings, const char *path, struct place *ret);

void place_done(struct place *place);
#define AUTO_PLACE(name) \
	__attribute__((cleanup(place_done))) struct place name = { .folder_fd = -1 }

#endif
