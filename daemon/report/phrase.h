/* The wording that the text and the page share. A phrase lasts as long as its `words`. */
#ifndef PERFVET_REPORT_PHRASE_H
#define PERFVET_REPORT_PHRASE_H

#include "report/tree.h"

#define PHRASE_CAUSES_SHOWN 3

const char *phrase(GStringChunk *words, const char *format, ...) G_GNUC_PRINTF(2, 3);

const char *phrase_number(GStringChunk *words, uint64_t number);

/* "1 host", "2,000 hosts" */
const char *phrase_count(GStringChunk *words, uint64_t count, const char *noun);

/* 0% and 100% are exact. */
const char *phrase_percent(GStringChunk *words, uint64_t part, uint64_t whole);

/* To the minute, in UTC but without saying so. */
const char *phrase_time(GStringChunk *words, json_object *object, const char *key);
const char *phrase_span(GStringChunk *words, uint64_t seconds);

/* These take the report, or the part of it that the argument names. */
const char *phrase_scope(GStringChunk *words, json_object *report);
const char *phrase_unchecked(GStringChunk *words, json_object *report);
const char *phrase_no_silence(json_object *report);
const char *phrase_entries(GStringChunk *words, json_object *report);
const char *phrase_rate(GStringChunk *words, json_object *check);
const char *phrase_trend(GStringChunk *words, json_object *check);
const char *phrase_no_culprit(GStringChunk *words, json_object *check);
const char *phrase_culprit(GStringChunk *words, json_object *culprit);
const char *phrase_side(GStringChunk *words, json_object *side);
const char *phrase_reason(GStringChunk *words, json_object *reason);

/* NULL if there is nothing to say. */
const char *phrase_alike(GStringChunk *words, json_object *culprit);
const char *phrase_gaps(GStringChunk *words, json_object *report);
const char *phrase_more(GStringChunk *words, uint64_t count, size_t shown);

/* Of the check's cause at `index`, unless the next one that is shown has the same. */
const char *phrase_remedy(json_object *check, size_t index);

#endif
