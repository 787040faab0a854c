/* One record, and the fields that every kernel record can end with. */
#ifndef PERFVET_PERFDATA_RECORD_H
#define PERFVET_PERFDATA_RECORD_H

#include "perfdata/perfdata.h"

enum record_storage {
	RECORD_STORED_PLAIN,
	RECORD_STORED_COMPRESSED,
	RECORD_STORED_SPLIT,
};

struct record {
	uint32_t type;
	uint16_t misc;
	enum record_storage storage;
	struct cursor body; /* after the header; valid until the next record is read */
	uint32_t part; /* as in struct pv_location */
	uint64_t offset; /* for a compressed record, that of the one that held its end */
	uint64_t number; /* counts from 1 through the whole recording */
	struct extent payload; /* the bytes after an AUXTRACE or TRACING_DATA record */
};

/* The record from its header on, which always lies just before the body. */
static inline const uint8_t *record_bytes(const struct record *record)
{
	return record->body.at - RECORD_HEADER_BYTES;
}

static inline size_t record_size(const struct record *record)
{
	return record->body.left + RECORD_HEADER_BYTES;
}

/* Fields that the record lacks are 0, or PV_UNKNOWN_ID for pid, tid and cpu. */
struct trailer {
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	uint64_t time;
	size_t size;
	const struct event *event; /* NULL only if the recording has none */
};

/* For kernel records other than samples. */
struct trailer record_trailer(const struct perfdata *perfdata, const struct record *record);

struct pv_location record_location(const struct record *record, const struct trailer *trailer);

/* Reports that the record's fields do not fit its size. */
void record_too_short(struct perfdata *perfdata, const struct record *record);

/* Takes in a record that does the work of the file header; others are ignored. */
int record_absorb_header(struct perfdata *perfdata, const struct record *record);

#endif
