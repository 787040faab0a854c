/* What a repair changed, and what it found to be gone for good. */
#ifndef PERFVET_REPAIR_LOG_H
#define PERFVET_REPAIR_LOG_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "result/members.h"

#define REPAIR_MAX_NOTES 32

/* Owns its strings, which are never NULL. */
struct repair_note {
	bool fixed; /* otherwise it tells of a loss */
	char *cause; /* lower case with hyphens; docs/dev/repair.md lists them */
	char *message;
	uint64_t count;
};

struct repair_log {
	char *error; /* why the output is of no use; NULL if it is complete */
	size_t note_count;
	struct repair_note notes[REPAIR_MAX_NOTES];
};

extern const struct member repair_log_members[];

struct repair_log *repair_log_new(void);
void repair_log_free(struct repair_log *repair_log);
DEFINE_AUTO(repair_log)

/* These do nothing if the count is 0. */
void repair_log_change(struct repair_log *log, const char *cause, uint64_t count,
		       const char *format, ...) G_GNUC_PRINTF(4, 5);
void repair_log_loss(struct repair_log *log, const char *cause, uint64_t count, const char *format,
		     ...) G_GNUC_PRINTF(4, 5);

/* A change whose message is `what`, a colon and the count. */
void repair_log_count(struct repair_log *log, const char *cause, uint64_t count, const char *what);

#endif
