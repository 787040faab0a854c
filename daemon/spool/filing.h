/* What follows a verdict: sorting the recording, and handing the entries to the ledger. */
#ifndef PERFVET_SPOOL_FILING_H
#define PERFVET_SPOOL_FILING_H

#include <json.h>

#include "spool/context.h"
#include "spool/ledger.h"
#include "spool/place.h"

struct filing *filing_new(struct context *context);
void filing_free(struct filing *filing);

/*
 * `row` is as it should be stored, were the file to stay where it is. `place` is NULL if the file
 * has been deleted. `fresh` says that it has had no verdict before.
 */
void filing_verdict(struct filing *filing, const struct spool_settings *spool,
		    const struct place *place, const struct row *row, json_object *entries,
		    bool fresh);

/* Tries again to move a recording whose row is `unsorted`, and announces its new name. */
void filing_retry_sorting(struct filing *filing, const struct place *place, const struct row *row);

/* Notes a file that is no recording, with one line unless that name has had one. */
void filing_stray(struct filing *filing, const struct spool_settings *spool, const struct row *row,
		  const char *cause);

/* Stores the verdicts that were kept in memory while the ledger had a fault. */
void filing_flush(struct filing *filing);

#endif
