/* Repairs a recording in this process, and keeps the outcome for a test to look at. */
#ifndef PERFVET_SUPPORT_REPAIRED_H
#define PERFVET_SUPPORT_REPAIRED_H

#include "builder/rec.h"
#include "repair/log.h"
#include "support/test.h"

struct repaired {
	struct repair_log *log;
	struct blob *bytes;
};

struct repaired *repaired_from_bytes(const struct blob *recording);
struct repaired *repaired_from(struct rec *rec);
void repaired_free(struct repaired *repaired);
DEFINE_AUTO(repaired)

/* The count of the change or loss with this cause; 0 if there is none. */
uint64_t repaired_count(const struct repaired *repaired, const char *cause);

/* It succeeded, and wrote what the builder writes for `expected`. */
void assert_repaired_to(const struct repaired *repaired, struct rec *expected);

/* It failed, with these words in its reason. */
void assert_refused(const struct repaired *repaired, const char *words);

#endif
