/* Moves judged recordings into a folder per status. It never replaces or deletes one. */
#ifndef PERFVET_SPOOL_SORTER_H
#define PERFVET_SPOOL_SORTER_H

#include <json.h>

#include "spool/item.h"
#include "spool/ledger.h"
#include "verdict/entry.h"

/* The status folder that the path is inside; NULL if it is in none, or the spool does not sort. */
const char *sorter_status_of(const struct spool_settings *spool, const char *path);

static inline bool sorter_is_sorted(const struct spool_settings *spool, const char *path)
{
	return sorter_status_of(spool, path) != NULL;
}

/* The path without its status folder, if it has one. Free it. */
char *sorter_origin(const struct spool_settings *spool, const char *path);

/* Sets `file` in each of a verdict's entries. */
void sorter_name_entries(json_object *entries, const char *path);

/* An archive from elsewhere in the spool that is to lie beside the recording. */
struct lent_archive {
	struct spool_item item;
	int fd;
	bool may_copy; /* if it belongs to a sorted recording, and cannot be linked */
};

struct sorting {
	const struct spool_item *recording;
	const struct row *row; /* with the stamps of the version and the archive that were judged */
	const struct lent_archive *lent; /* that archive, if it is not beside it; or NULL */
	GHashTable *maps; /* descriptors by name, to be copied */
	json_object *entries;
	struct ledger *ledger; /* to keep the entries in while several moves are made; or NULL */
};

/*
 * Puts the recording, its archive and maps where the verdict says, with the entries beside them.
 * The recording goes last, so whoever sees it finds the rest. Afterwards the entries name the file
 * where it is, also on failure. Entries that were kept in the ledger finish that same sort.
 * -ESTALE, with no error, if the name no longer leads to what was judged.
 */
int sorter_move(const struct sorting *sorting, char **ret_path, char **ret_error);

#endif
