/* The worker's answer to `perfvet collect`: what the supervisor is to copy, and what is lost. */
#ifndef PERFVET_COLLECT_PLAN_H
#define PERFVET_COLLECT_PLAN_H

#include <sys/stat.h>

#include "base/cleanup.h"
#include "result/members.h"

#define PLAN_MOST_ITEMS 4096

enum item_kind {
	ITEM_BINARY,
	ITEM_DEBUG_FILE,
	ITEM_VDSO,
	ITEM_KALLSYMS,
	ITEM_PERF_MAP, /* goes beside the recording; the others go into the cache */
};

struct plan_item {
	enum item_kind kind;
	char *name; /* for messages */
	char *id; /* in hexadecimal; for a map, the recorded process id */
	char *source; /* as in input/live_host.h; NULL if the cache has it */
	uint64_t version; /* item_version() of the file that the worker examined */
};

struct plan_gap {
	char *name;
	char *reason;
};

struct plan {
	char *error; /* if it is set, nothing else counts */
	GPtrArray *items; /* struct plan_item, the most needed first */
	GPtrArray *gaps; /* struct plan_gap */
	char *manifest; /* see binary/manifest.h */
	bool continued; /* NAME.maps has the manifest of this very recording */
	uint32_t container_names;
};

extern const struct member plan_members[];

struct plan *plan_new(void);
void plan_free(struct plan *plan);
DEFINE_AUTO(plan)

/* Copies the strings. */
void plan_add_item(struct plan *plan, struct plan_item item);
void plan_add_gap(struct plan *plan, const char *name, const char *reason);

/* The file's name in its build's folder. The names are those of perf's own cache. */
const char *item_file_name(enum item_kind kind);

/* Changes if a binary is replaced or written to, or if a map, which grows, is replaced. */
uint64_t item_version(enum item_kind kind, int fd);

#endif
