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
	uint64_t data_version;
	struct stat opened; /* the file that `database` has open */
	char *removal_fault; /* set while `path` does not lead to that file */
};

extern const char *const ledger_migrations[];
extern const char ledger_side_tables[];

/* From ledger_rows.c. A query for rows starts with these columns. */
#define COLUMNS                                                                  \
	"stamp, path, origin, state, archive_stamp, complete, starts, crashes, " \
	"arrived_usec, missing_usec, unsorted"
void ledger_read_row(sqlite3_stmt *statement, void *rows);
int ledger_select_rows(struct ledger *ledger, const char *sql, const struct parameter *parameters,
		       GPtrArray **ret);
int ledger_write_row(struct ledger *ledger, const char *old_path, const struct row *row);

/* From ledger_images.c. */
int ledger_images_note(struct ledger *ledger, const struct row *row, const char *entries);

#endif
