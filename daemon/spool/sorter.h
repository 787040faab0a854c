/* Moves judged recordings into a folder per verdict. It never replaces or deletes one. */
#ifndef PERFVET_SPOOL_SORTER_H
#define PERFVET_SPOOL_SORTER_H

#include <json.h>

#include "spool/item.h"

/* Whether the spool sorts, and the path is inside one of its verdict folders. */
bool sorter_is_sorted(const struct spool_settings *spool, const char *path);

/* The path without its verdict folder, if it has one. Free it. */
char *sorter_origin(const struct spool_settings *spool, const char *path);

/* Sets `file` in each of a verdict's entries. */
void sorter_name_entries(json_object *entries, const char *path);

/* Whether sorting it takes more than one move. */
bool sorter_has_companions(const struct spool_item *recording, json_object *entries);

/*
 * Puts the recording, its archive and maps where the verdict says, with `entries` beside them. The
 * recording goes last, so whoever sees it finds the rest. Afterwards the entries name the file
 * where it is, also on failure.
 */
int sorter_move(const struct spool_item *from, uint64_t stamp, json_object *entries,
		char **ret_path, char **ret_error);

/* Moves an archive beside a recording that was sorted earlier. One that is there gets a tag. */
int sorter_move_archive(const struct spool_item *archive, const struct spool_item *recording);

#endif
