/* The SQLite file under the ledger: opening, versions, statements and faults. */
#ifndef PERFVET_SPOOL_DATABASE_H
#define PERFVET_SPOOL_DATABASE_H

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct database {
	sqlite3 *handle;
	char *folder;
	GHashTable *statements; /* by the address of their text */
	char *fault; /* the cause of the first error since the owner cleared this, or NULL */
	bool damaged;
};

/*
 * Applies those of `migrations` that the file lacks; migrations[n] makes version n + 1, and NULL
 * ends them. -EBADMSG if the file is damaged, -EPROTONOSUPPORT if its version is newer.
 */
int database_open(const char *path, const char *const *migrations, bool create,
		  struct database **ret, char **ret_error);
void database_free(struct database *database);
DEFINE_AUTO(database)

/* Writes all that it holds to a new file, even if its own has been removed. */
int database_copy(struct database *database, const char *path, char **ret_error);

/* A parameter is a number, unless `text` or `null` is set. */
struct parameter {
	int64_t number;
	const char *text;
	bool null;
};

#define NUMBER(value) ((struct parameter){ .number = (int64_t)(value) })
#define TEXT(value) ((struct parameter){ .text = (value), .null = !(value) })
#define PARAMETERS(...) ((const struct parameter[]){ __VA_ARGS__ })

/*
 * Runs one statement, and calls `row`, if given, for each row of the result. `sql` must be a
 * constant: it is compiled once. Returns 0 or -EIO.
 */
int database_query(struct database *database, const char *sql, const struct parameter *parameters,
		   void (*row)(sqlite3_stmt *statement, void *context), void *context);
int database_run(struct database *database, const char *sql, const struct parameter *parameters);
int database_run_script(struct database *database, const char *script);

/* The first column of the last row, or 0 if there is no row. */
int database_number(struct database *database, const char *sql, const struct parameter *parameters,
		    uint64_t *ret);

int database_begin(struct database *database);

/* Commits if `status` is not negative, and otherwise rolls back. Returns the outcome. */
int database_end(struct database *database, int status);

#endif
