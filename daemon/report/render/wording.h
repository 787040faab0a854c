/* The wording that the text and the page share. The draft owns the results. */
#ifndef PERFVET_REPORT_RENDER_WORDING_H
#define PERFVET_REPORT_RENDER_WORDING_H

#include "base/number.h"
#include "report/stats/tree.h"

/* The text or the page, while it is being written. */
struct draft {
	const struct form *form; /* see outline.h */
	GString *text;
	GStringChunk *strings;
	json_object *report;
	size_t top; /* how many rows of each list are shown */
	size_t columns; /* 0 unless it is for a terminal, so that grep finds whole lines */
	bool colour;
	const char *block_end, *section_end; /* what ends the open list or item, and section */
};

const char *wording_printf(struct draft *draft, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* "1 host", "2,000 hosts" */
const char *wording_count(struct draft *draft, uint64_t count, const char *noun);

/* See percent_format(). */
const char *wording_percent(struct draft *draft, uint64_t part, uint64_t whole);

/* To the minute, in UTC but without saying so. */
const char *wording_time(struct draft *draft, json_object *object, const char *key);
const char *wording_span(struct draft *draft, uint64_t seconds);

/* The list with one more item. It may be NULL. */
const char *wording_listed(struct draft *draft, const char *list, const char *item);

/* Sentences about the whole report. The last three are NULL if there is nothing to say. */
const char *wording_scope(struct draft *draft);
const char *wording_entries(struct draft *draft);
const char *wording_assumed_hosts(struct draft *draft);
const char *wording_gaps(struct draft *draft);
const char *wording_more(struct draft *draft, uint64_t count);
/* The elements before those. */
#define FOR_EACH_SHOWN(element, draft, array)                                         \
	FOR_EACH_UNDER(MIN(element_count(array), (draft)->top), json_object, element, \
		       json_object_array_get_idx(array, element##_at))

/* What a mean counts: "recording", or "profile" if any recording has several workloads. */
const char *wording_unit(struct draft *draft);

/* "3 of 4 hosts", "75%", and both for recordings */
const char *wording_fraction(struct draft *draft, json_object *rate, const char *noun);
const char *wording_rate_percent(struct draft *draft, json_object *rate);
const char *wording_rate(struct draft *draft, json_object *rate);

/* "stacks rooted" */
const char *wording_share(enum share share);

/* These take an object with "recordings" and "percent". The first gives "-" if there are none. */
const char *wording_mean_percent(struct draft *draft, json_object *mean);
const char *wording_mean(struct draft *draft, json_object *mean);

/* "service checkout", the same with ", since release 1.4", and "fell from 99% to 70%, ..." */
const char *wording_culprit(struct draft *draft, json_object *culprit);
const char *wording_drop_culprit(struct draft *draft, json_object *drop);
const char *wording_drop(struct draft *draft, json_object *drop);

#endif
