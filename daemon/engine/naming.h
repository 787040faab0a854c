/* Finds out for each sample whether it gets a function name, and counts those that do. */
#ifndef PERFVET_ENGINE_NAMING_H
#define PERFVET_ENGINE_NAMING_H

#include "engine/examination.h"

/* Remembers the answers for recent addresses, in a table of fixed size. Free it with g_free(). */
struct naming_cache;

/* NULL if names do not matter for this recording, or cannot be judged by perf's rules. */
struct naming_cache *naming_cache_new(const struct examination *examination);

/* Sets the naming and its trait in a sample that has a mapping. */
void naming_judge(struct examination *examination, struct naming_cache *cache,
		  struct pv_sample *sample);

/* After its stack has been judged, if the judge keeps a trail. Sets only a trait. */
void naming_judge_callers(struct examination *examination, struct naming_cache *cache,
			  struct pv_sample *sample);

/* Gives the result its side maps, while the file's counts are shown. */
void naming_finish(struct examination *examination);

#endif
