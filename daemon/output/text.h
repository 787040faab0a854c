/* The sink for people. */
#ifndef PERFVET_OUTPUT_TEXT_H
#define PERFVET_OUTPUT_TEXT_H

#include <json.h>
#include <stdbool.h>
#include <stdio.h>

struct text_style {
	bool colour;
	bool verbose; /* describe each recording, and give every skipped check a line of its own */
	bool fold_notes; /* into one line, since they ask for no action */
};

/* Whether the stream is a terminal, and neither NO_COLOR nor TERM=dumb objects. */
bool text_wants_colour(FILE *stream);

/* Writes one verdict's entries and flushes. Returns a negative errno if the stream fails. */
int text_write(FILE *stream, json_object *entries, struct text_style style);

/* One escaped line that reads well alone, for a finding or a summary. Free it. */
char *text_headline(json_object *entry);

#endif
