/* What follows a verdict: sorting the recording, and handing the entries to the ledger. */
#ifndef PERFVET_SPOOL_VERDICT_STORE_H
#define PERFVET_SPOOL_VERDICT_STORE_H

#include <json.h>

#include "spool/context.h"
#include "spool/ledger.h"
#include "spool/sorter.h"

struct new_verdict {
	const struct spool_settings *spool;
	const struct spool_item *item; /* NULL if the file has been deleted */
	const struct row *row; /* as it should be stored, were the file to stay where it is */
	json_object *entries;
	const struct lent_archive *lent; /* as in struct sorting */
	bool fresh; /* the file has had no verdict before */
};

/* False, with nothing stored, if sorting finds that the name no longer leads to the file. */
bool verdict_store_add(struct context *context, const struct new_verdict *verdict);

/* If the daemon died while it sorted this recording, finishes that. `row` may be NULL. */
bool verdict_store_finish_sorting(struct context *context, const struct spool_item *item,
				  const struct row *row);

/* Tries again to move a recording whose row has `pending_entries`, and announces its new name. */
void verdict_store_retry_sorting(struct context *context, const struct spool_item *item,
				 const struct row *row);

/* Notes a file that is no recording, with one line unless that name has had one. */
void verdict_store_add_stray(struct context *context, const struct spool_settings *spool,
			     const struct row *row, const char *cause);

/* Stores the verdicts that were kept in memory while the ledger had a fault. */
void verdict_store_flush(struct context *context);

/* Drops any that are left. */
void verdict_store_done(struct context *context);

#endif
