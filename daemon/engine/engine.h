/* Runs checks over one recording. It parses untrusted bytes, so only workers call it. */
#ifndef PERFVET_ENGINE_ENGINE_H
#define PERFVET_ENGINE_ENGINE_H

#include "base/thread_pool.h"
#include "binary/image_roots.h"
#include "perfdata/files.h"
#include "result/shortlist.h"

/* The checks in checks/, sorted by id and ending with NULL. The Makefile writes the list. */
extern const struct pv_check *const builtin_checks[];

struct engine_check {
	const struct pv_check *check;
	/*
	 * Option name to value, both strings; NULL or a missing name means the default. Values are
	 * already validated: numbers are decimal, flags are "true" or "false".
	 */
	GHashTable *options;
};

struct fold_request {
	const char *event; /* a name or a glob; NULL for the one with the most samples */
	int fd; /* an empty file, that gets the folded stacks */
};

struct engine_job {
	struct recording_files files;
	const char *path; /* for the commands in remedies; NULL for a stream */
	/* A file that falls short of this is RESULT_UNSETTLED. The default lets every file pass. */
	enum integrity required_integrity;
	struct image_roots image_roots;
	const struct engine_check *checks; /* the enabled ones */
	size_t check_count;
	enum pv_consumer consumer;
	/* Globs, ending with NULL; or NULL. One without a slash matches the image's base name. */
	const char *const *targets;
	const char *const *workloads; /* globs in the same way, of those to judge */
	const char *this_host;
	/* Optional. The next step leaves out the findings that it accepts. */
	finding_test *is_suppressed;
	const void *suppressions;
	struct thread_pool *threads; /* or NULL. Checks run only on the caller's thread */
	size_t chunk_bytes; /* of the recording, that a thread takes at a time; 0: the default */
	/* Optional. Called often; `fraction` rises from 0 to 1. */
	void (*progress)(void *context, double fraction);
	void *progress_context;
	const struct trace_probe *trace_probe; /* optional; see trace/observer.h */
	const struct fold_request *fold; /* optional */
};

/* Never NULL; the caller frees it. */
struct result *engine_run(const struct engine_job *job);

#endif
