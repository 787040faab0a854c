/*
 * A recording's verdict and whether it was checked completely, in one word. Every sink and the
 * report show this word, and sorting names its folders after it.
 */
#ifndef PERFVET_VERDICT_STATUS_H
#define PERFVET_VERDICT_STATUS_H

#include <json.h>

#include "config/names.h"

enum status {
	STATUS_CLEAN,
	STATUS_UNVERIFIED, /* the verdict is clean, but a check was skipped */
	STATUS_SUSPECT,
	STATUS_BAD,
	STATUS_FAILED,
};

#define STATUS_COUNT (STATUS_FAILED + 1)

extern const struct name status_names[]; /* enum status */
extern const struct name verdict_names[]; /* all of those but STATUS_UNVERIFIED */

/* `worst` is 0 if no finding stands. */
static inline enum status status_of_severity(enum pv_severity worst)
{
	return worst == PV_ERROR ? STATUS_BAD : worst == PV_WARNING ? STATUS_SUSPECT : STATUS_CLEAN;
}

/* An entry's "verdict" is the status that it would have if every check had run. */
static inline enum status status_of(enum status verdict, bool complete)
{
	return verdict == STATUS_CLEAN && !complete ? STATUS_UNVERIFIED : verdict;
}

static inline enum status status_verdict(enum status status)
{
	return status == STATUS_UNVERIFIED ? STATUS_CLEAN : status;
}

/*
 * The word for a summary. It comes from "verdict" and "complete", because a summary that release
 * 0.1.0 left in the ledger has no "status". A summary with no known verdict is "failed".
 */
const char *status_of_summary(json_object *summary);

#endif
