/* What the second pass in samples.c offers to split_samples.c, which feeds it from threads. */
#ifndef PERFVET_ENGINE_SAMPLE_PASS_H
#define PERFVET_ENGINE_SAMPLE_PASS_H

#include "branches/operations.h"
#include "engine/examination.h"
#include "engine/sample_resolver.h"

struct sample_pass {
	struct examination *examination;
	struct sites sites;
	struct sample_resolver resolver;
	struct resolved_sample current;
	struct operation_comparer operations;
	struct naming_cache *naming; /* or NULL */
	bool names_callers;
};

/* These two are called in the order of the recording. The first takes a record of any type. */
void sample_pass_take_record(struct sample_pass *pass, const struct record *record);
void sample_pass_take_resolved(struct sample_pass *pass, struct resolved_sample *resolved);

/* Gives the pass all records, with the job's threads resolving the samples ahead of it. */
int split_samples_read(struct sample_pass *pass);

#endif
