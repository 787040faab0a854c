/* What follows a verdict: sorting the recording, and handing the entries to the ledger. */
#ifndef PERFVET_SPOOL_VERDICT_STORE_H
#define PERFVET_SPOOL_VERDICT_STORE_H

#include <json.h>

#include "spool/context.h"
#include "spool/item.h"
#include "spool/ledger.h"

struct verdict_store *verdict_store_new(struct context *context);
void verdict_store_free(struct verdict_store *store);

/*
 * `row` is as it should be stored, were the file to stay where it is. `item` is NULL if the file
 * has been deleted. `fresh` says that it has had no verdict before.
 */
void verdict_store_add(struct verdict_store *store, const struct spool_settings *spool,
		       const struct spool_item *item, const struct row *row, json_object *entries,
		       bool fresh);

/* If the daemon died while it sorted this recording, finishes that. `row` may be NULL. */
bool verdict_store_finish_sorting(struct verdict_store *store, const struct spool_item *item,
				  const struct row *row);

/* Tries again to move a recording whose row is `unsorted`, and announces its new name. */
void verdict_store_retry_sorting(struct verdict_store *store, const struct spool_item *item,
				 const struct row *row);

/* Notes a file that is no recording, with one line unless that name has had one. */
void verdict_store_add_stray(struct verdict_store *store, const struct spool_settings *spool,
			     const struct row *row, const char *cause);

/* Stores the verdicts that were kept in memory while the ledger had a fault. */
void verdict_store_flush(struct verdict_store *store);

#endif
