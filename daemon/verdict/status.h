/*
 * A recording's verdict and whether it was checked completely, in one word. Every sink and the
 * report show this word, and sorting names its folders after it.
 */
#ifndef PERFVET_VERDICT_STATUS_H
#define PERFVET_VERDICT_STATUS_H

#include "verdict/verdict.h"

enum status {
	STATUS_CLEAN,
	STATUS_UNVERIFIED, /* the verdict is clean, but a check was skipped */
	STATUS_SUSPECT,
	STATUS_BAD,
	STATUS_FAILED,
};

#define STATUS_COUNT (STATUS_FAILED + 1)

extern const struct name status_names[]; /* enum status */

/* `worst` is 0 if no finding stands. */
enum verdict_kind verdict_of_severity(enum pv_severity worst);

enum status status_of(enum verdict_kind verdict, bool complete);
enum verdict_kind status_verdict(enum status status);

/*
 * The word for a summary. It comes from "verdict" and "complete", because a summary that release
 * 0.1.0 left in the ledger has no "status". A summary with no known verdict is "failed".
 */
const char *status_of_summary(json_object *summary);

#endif
