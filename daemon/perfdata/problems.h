/* What went wrong while reading: damage, which becomes findings, or a reason to give up. */
#ifndef PERFVET_PERFDATA_PROBLEMS_H
#define PERFVET_PERFDATA_PROBLEMS_H

#include <glib.h>
#include <perfvet/record.h>

#define DAMAGE_KINDS (PV_DAMAGE_SPE_RECORD + 1)

struct problems {
	struct pv_tally damage[DAMAGE_KINDS];
	bool records_hidden; /* damage kept some records from being read */
	GMutex error_lock; /* any thread may fail */
	char *error;
	int error_code; /* the negative errno that came with `error` */
	GStringChunk *texts;
};

void problems_init(struct problems *problems);
void problems_done(struct problems *problems);

void problems_damage(struct problems *problems, enum pv_damage_kind kind, uint32_t part,
		     uint64_t offset, const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Keeps the first reason, and returns `r`, a negative errno. */
int problems_fail(struct problems *problems, int r, const char *format, ...) G_GNUC_PRINTF(3, 4);

#endif
