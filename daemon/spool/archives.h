/*
 * Lets an archive serve every recording in its spool that lacks one of its builds, and whose owner
 * could read it. A worker lists each archive's build-ids once, and the ledger keeps the list.
 */
#ifndef PERFVET_SPOOL_ARCHIVES_H
#define PERFVET_SPOOL_ARCHIVES_H

#include "input/input.h"
#include "result/result.h"
#include "spool/context.h"
#include "spool/ledger.h"
#include "spool/sorter.h"

/* The path of the recording beside the archive that it is named for, to be freed; or NULL. */
char *archives_find_neighbour(const struct spool_item *archive);

/* Whether this version's builds are listed. If they are, the ledger learns its present path. */
bool archives_is_listed(struct context *context, const struct spool_item *archive, uint64_t stamp);

/* Stores its list, as from archive_task_builds(), and queues the recordings that it helps. */
void archives_note_builds(struct context *context, const struct row *archive, const char *builds);

/* The archives from elsewhere that one attempt uses. */
struct archive_loans {
	GPtrArray *rows; /* struct row */
	GArray *fds; /* int, in the same order */
};

void archive_loans_init(struct archive_loans *loans);
void archive_loans_done(struct archive_loans *loans);

/* Adds archives for the images that the result lacks. False if there are no more. */
bool archive_loans_extend(struct archive_loans *loans, struct context *context,
			  const struct spool_settings *spool, const struct input *input,
			  const struct result *result);

/*
 * Chooses one to be sorted along with a recording that has none of its own. Returns its stamp, or
 * 0. The caller releases ret->item.
 */
uint64_t archive_loans_choose(const struct archive_loans *loans, const struct settings *settings,
			      const struct row *recording, struct lent_archive *ret);

#endif
