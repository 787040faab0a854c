/* The events and features of a recording of any mode, and a file-mode header made from them. */
#ifndef PERFVET_REPAIR_PLAIN_HEADER_H
#define PERFVET_REPAIR_PLAIN_HEADER_H

#include "perfdata/record.h"
#include "repair/writer.h"

struct plain_header {
	struct perfdata *perfdata;
	GByteArray *features[FEATURE_BITS]; /* NULL if absent */
	uint64_t data_offset; /* in the output */
};

/*
 * Takes what the header of a file has. That of a pipe comes through plain_header_absorb().
 * plain_header_done() must follow even a failure.
 */
int plain_header_init(struct plain_header *header, struct perfdata *perfdata);
void plain_header_done(struct plain_header *header);

/* Whether the record does a job in a pipe that the header does in a file. */
bool plain_header_replaces(const struct record *record);
int plain_header_absorb(struct plain_header *header, const struct record *record);

/* Empties or adds a feature, and returns its body to append to. */
GByteArray *plain_header_reset_feature(struct plain_header *header, enum feature feature);
void plain_header_drop_feature(struct plain_header *header, enum feature feature);

/* Takes these PERF_SAMPLE_ bits out of every event. */
void plain_header_drop_fields(struct plain_header *header, uint64_t fields);

/* The records go between these two calls. */
void plain_header_write_start(struct plain_header *header, struct writer *writer);
void plain_header_write_end(const struct plain_header *header, struct writer *writer);

#endif
