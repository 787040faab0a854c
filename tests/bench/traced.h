/* A recording's trace, opened as the engine would but with nothing checked. */
#ifndef PERFVET_BENCH_TRACED_H
#define PERFVET_BENCH_TRACED_H

#include "engine/examination.h"

struct traced {
	struct engine_job job;
	struct examination examination;
};

/* Exits if it cannot. What it opens lasts as long as the process. */
struct examination *traced_open(struct traced *traced, const char *path);

#endif
