/* The whole report as one JSON object, from which the text and the page are both made. */
#ifndef PERFVET_REPORT_DIGEST_H
#define PERFVET_REPORT_DIGEST_H

#include "report/tree.h"

struct digest_request {
	const char *by; /* NULL for the attribute of the first culprit */
	size_t most; /* groups, and missing images */
	uint64_t now_usec;
	uint64_t silence_usec; /* 0 to hold each host to its own habit */
	bool is_live; /* more entries are due, so silence runs until now and not to the last one */
};

/* `fleet` is settled. Strings are as escape_text() gives them. docs/report.md lists the keys. */
json_object *digest_new(const struct fleet *fleet, const struct digest_request *request);

#endif
