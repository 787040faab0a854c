/* Which of the images that a converter would take for its binary really are that build. */
#ifndef PERFVET_REPAIR_BUILD_CHOICE_H
#define PERFVET_REPAIR_BUILD_CHOICE_H

#include "branches/branch_walker.h"
#include "repair/log.h"

struct build_choice {
	struct images *images;
	struct sites sites;
	struct branch_walker walker; /* every sample must go through it before the choice */
	struct counts counts; /* by the walker */
	GPtrArray *proven; /* struct image: targets whose file is known to be the one that ran */
	GHashTable *rejected; /* struct image: other builds under a target's name */
};

void build_choice_init(struct build_choice *choice, const struct processes *processes);
void build_choice_done(struct build_choice *choice);

void build_choice_make(struct build_choice *choice);

static inline bool build_choice_rejects(const struct build_choice *choice,
					const struct pv_mapping *mapping)
{
	return mapping && g_hash_table_contains(choice->rejected, mapping->image);
}

/* Appends the recording's build-id table, without the rejected images and with the proven ones. */
void build_choice_write_table(const struct build_choice *choice, GByteArray *table,
			      struct repair_log *log);

#endif
