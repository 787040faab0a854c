/* What the files behind rec.h share. */
#ifndef PERFVET_BUILDER_REC_LAYOUT_H
#define PERFVET_BUILDER_REC_LAYOUT_H

#include "builder/rec.h"

static inline uint32_t rec_tid(const struct rec *rec)
{
	return rec->tid ? rec->tid : rec->pid;
}

/* Places a C bit-field, given its position as a little-endian compiler would choose it. */
static inline uint64_t rec_bit_field(bool big_endian, unsigned position, unsigned width,
				     uint64_t value)
{
	return value << (big_endian ? 64 - position - width : position);
}

uint64_t rec_sample_type(const struct rec_event *event);
void rec_put_attr(const struct rec *rec, const struct rec_event *event, struct blob *out);

/* Adds the features that follow from the options and the events. */
void rec_add_standard_features(struct rec *rec);

#endif
