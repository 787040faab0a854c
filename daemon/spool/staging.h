/*
 * Puts files in place so that nobody sees a wrong or unfinished one. rename() goes by name, and an
 * uploader may give that name to another file at any moment. So a file is first moved into a folder
 * beside it that only the daemon can enter, and is identified there.
 */
#ifndef PERFVET_SPOOL_STAGING_H
#define PERFVET_SPOOL_STAGING_H

#include "spool/item.h"

#define STAGING_FOLDER ".perfvet.staging"

/*
 * Takes the file out of the uploaders' reach. Returns a descriptor of the folder that now holds it
 * under the same name, or -ESTALE if the name does not lead to the version with that stamp.
 * staging_put_back() must follow in either case.
 */
int staging_take(const struct spool_item *item, uint64_t stamp);

/* Returns whatever is still staged to the folder, under a tagged name if its own has been taken. */
void staging_put_back(int folder_fd);

/* Copies a file for the same readers. The copy gets its name when it is whole. */
int staging_copy(int source_fd, int folder_fd, const char *name);

/* rename(), but -EEXIST if the new name is taken. */
int move_no_replace(int from_fd, const char *old_name, int to_fd, const char *new_name);

/* Leaves room within NAME_MAX for what is added to a name. */
#define NAME_LIMIT 200

/* "perf.1f0c93ab.data" for "perf.data", so that *.data still matches. Free it. */
char *tagged_name(const char *name, uint64_t tag);

#endif
