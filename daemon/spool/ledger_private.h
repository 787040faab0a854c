/* Shared by ledger.c, which keeps the file, and the files that keep what is in it. */
#ifndef PERFVET_SPOOL_LEDGER_PRIVATE_H
#define PERFVET_SPOOL_LEDGER_PRIVATE_H

#include <sys/stat.h>

#include "spool/database.h"
#include "spool/ledger.h"

struct ledger {
	struct database *database;
	char *state_dir;
	char *path;
	char *lock_path;
	int lock_fd;
	int64_t data_version;
	struct stat opened; /* the file that `database` has open */
	char *removal_fault; /* set while `path` does not lead to that file */
};

extern const char *const ledger_migrations[];

/* From ledger_images.c. */
int ledger_images_create(struct ledger *ledger);
int ledger_images_note(struct ledger *ledger, const struct row *row, const char *entries);
int ledger_images_prune(struct ledger *ledger);
/* Lets the images of the recordings that are queued for a recheck be supplied once more. */
int ledger_images_reset(struct ledger *ledger);

#endif
