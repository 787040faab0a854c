/* The wording that the text and the page share. Results are owned by `strings`. */
#ifndef PERFVET_REPORT_RENDER_WORDING_H
#define PERFVET_REPORT_RENDER_WORDING_H

#include "report/stats/quality.h"

#define WORDING_CAUSES_SHOWN 3

const char *wording_printf(GStringChunk *strings, const char *format, ...) G_GNUC_PRINTF(2, 3);

const char *wording_number(GStringChunk *strings, uint64_t number);

/* "1 host", "2,000 hosts" */
const char *wording_count(GStringChunk *strings, uint64_t count, const char *noun);

/* See percent_format(). */
const char *wording_percent(GStringChunk *strings, uint64_t part, uint64_t whole);

/* To the minute, in UTC but without saying so. */
const char *wording_time(GStringChunk *strings, json_object *object, const char *key);
const char *wording_span(GStringChunk *strings, uint64_t seconds);

/* These take the report, or the part of it that the argument names. */
const char *wording_scope(GStringChunk *strings, json_object *report);
const char *wording_unchecked(GStringChunk *strings, json_object *report);
const char *wording_no_silence(json_object *report);
const char *wording_entries(GStringChunk *strings, json_object *report);
const char *wording_rate(GStringChunk *strings, json_object *check);
const char *wording_trend(GStringChunk *strings, json_object *check);
const char *wording_no_culprit(GStringChunk *strings, json_object *check);
const char *wording_culprit(GStringChunk *strings, json_object *culprit);
const char *wording_side(GStringChunk *strings, json_object *side);
const char *wording_reason(GStringChunk *strings, json_object *reason);

/* "12.5 of 50: needs 4.0 times as many samples", for an entry of "densities". */
const char *wording_density(GStringChunk *strings, json_object *build);

/* "stacks rooted" */
const char *wording_share(enum share share);

/* These take an object with "recordings" and "percent". The first gives "-" if there are none. */
const char *wording_mean_percent(GStringChunk *strings, json_object *mean);
const char *wording_mean(GStringChunk *strings, json_object *mean);

/* A share's steps, joined into so few that they fit on a line. NULL if it has only one. */
const char *wording_means_over_time(GStringChunk *strings, json_object *report,
				    json_object *quality);
const char *wording_no_drop(json_object *quality);

/* "service checkout, since release 1.4" */
const char *wording_drop_culprit(GStringChunk *strings, json_object *drop);

/* "fell from 99% to 70%, starting 2025-03-04 12:00 UTC" */
const char *wording_drop(GStringChunk *strings, json_object *drop);
const char *wording_drop_extent(GStringChunk *strings, json_object *drop);

/* NULL if there is nothing to say. */
const char *wording_alike(GStringChunk *strings, json_object *culprit);
const char *wording_assumed_hosts(GStringChunk *strings, json_object *report);
const char *wording_gaps(GStringChunk *strings, json_object *report);
const char *wording_more(GStringChunk *strings, uint64_t count, size_t shown);

/* Whether the entry of "checks" or "notes" is one of the notes. */
bool wording_is_note(json_object *check);

/* Of the check's cause at `index`, unless the next one that is shown has the same. */
const char *wording_remedy(json_object *check, size_t index);

#endif
