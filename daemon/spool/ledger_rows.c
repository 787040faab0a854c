#include "spool/ledger_private.h"

/*
 * Ledgers outlive releases: never edit one of these, but add another. The column `unsorted` is
 * struct row's pending_entries: the verdict of a file that has yet to reach its status folder.
 */
const char *const ledger_migrations[] = {
	"CREATE TABLE files ("
	" stamp INTEGER NOT NULL, path TEXT NOT NULL, origin TEXT NOT NULL,"
	" state INTEGER NOT NULL, archive_stamp INTEGER NOT NULL, complete INTEGER NOT NULL,"
	" starts INTEGER NOT NULL, crashes INTEGER NOT NULL, arrived_usec INTEGER NOT NULL,"
	" missing_usec INTEGER NOT NULL, unsorted TEXT,"
	" PRIMARY KEY (stamp, path)) WITHOUT ROWID;"
	"CREATE INDEX files_by_origin ON files (origin, arrived_usec);"
	"CREATE INDEX files_missing ON files (missing_usec) WHERE missing_usec > 0;"
	"CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, entries TEXT NOT NULL);"
	"CREATE TABLE spools (path TEXT PRIMARY KEY, last_recording_usec INTEGER NOT NULL)"
	" WITHOUT ROWID;",
	NULL,
};

/* These are no part of the schema's version, so that an older release still opens the ledger. */
const char ledger_side_tables[] =
	"CREATE TABLE IF NOT EXISTS missing_images (stamp INTEGER NOT NULL, build_id TEXT NOT NULL,"
	" path TEXT NOT NULL, supplied INTEGER NOT NULL,"
	" PRIMARY KEY (stamp, build_id)) WITHOUT ROWID;"
	"CREATE TABLE IF NOT EXISTS archived_builds (archive INTEGER NOT NULL,"
	" build_id TEXT NOT NULL, UNIQUE (archive, build_id));"
	"CREATE INDEX IF NOT EXISTS archived_builds_by_id ON archived_builds (build_id);"
	"CREATE TABLE IF NOT EXISTS map_claims (map INTEGER NOT NULL, recording INTEGER NOT NULL,"
	" run INTEGER NOT NULL, PRIMARY KEY (map, recording)) WITHOUT ROWID";

struct row *row_copy(const struct row *row)
{
	struct row *copy = g_memdup2(row, sizeof(*row));

	copy->path = g_strdup(row->path);
	copy->origin = g_strdup(row->origin);
	copy->pending_entries = g_strdup(row->pending_entries);
	return copy;
}

void row_free(struct row *row)
{
	if (!row)
		return;
	g_free(row->path);
	g_free(row->origin);
	g_free(row->pending_entries);
	g_free(row);
}

GPtrArray *rows_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)row_free);
}

static char *column_text(sqlite3_stmt *statement, int column)
{
	return g_strdup((const char *)sqlite3_column_text(statement, column));
}

void ledger_read_row(sqlite3_stmt *statement, void *rows)
{
	AUTO(row) row = g_new(struct row, 1);

	*row = (struct row){
		.stamp = (uint64_t)sqlite3_column_int64(statement, 0),
		.path = column_text(statement, 1),
		.origin = column_text(statement, 2),
		.state = (enum row_state)sqlite3_column_int(statement, 3),
		.archive_stamp = (uint64_t)sqlite3_column_int64(statement, 4),
		.complete = sqlite3_column_int(statement, 5) != 0,
		.starts = (unsigned)sqlite3_column_int(statement, 6),
		.crashes = (unsigned)sqlite3_column_int(statement, 7),
		.arrived_usec = (uint64_t)sqlite3_column_int64(statement, 8),
		.missing_usec = (uint64_t)sqlite3_column_int64(statement, 9),
		.pending_entries = column_text(statement, 10),
	};
	/* SQLite has no checksums, so damage can show as a NULL where none is allowed. */
	if (row->path && row->origin)
		g_ptr_array_add(rows, g_steal_pointer(&row));
}

int ledger_select_rows(struct ledger *ledger, const char *sql, const struct parameter *parameters,
		       GPtrArray **ret)
{
	g_autoptr(GPtrArray) rows = rows_new();
	const int r = database_query(ledger->database, sql, parameters, ledger_read_row, rows);

	if (r < 0)
		return r;
	*ret = g_steal_pointer(&rows);
	return 0;
}

int ledger_find(struct ledger *ledger, uint64_t stamp, const char *path, GPtrArray **ret)
{
	/* Without the limit, each of a file's thousands of hard links would cost a look at all. */
	return ledger_select_rows(
		ledger,
		"SELECT " COLUMNS " FROM files WHERE stamp = ?1 AND path = ?2 UNION ALL"
		" SELECT " COLUMNS " FROM files WHERE stamp = ?1 AND path != ?2 LIMIT 16",
		PARAMETERS(NUMBER(stamp), TEXT(path)), ret);
}

int ledger_page(struct ledger *ledger, const struct row *last, unsigned limit, GPtrArray **ret)
{
	const char *path = last ? last->path : "";

	return ledger_select_rows(ledger,
				  "SELECT " COLUMNS " FROM files WHERE (stamp, path) > (?, ?)"
				  " ORDER BY stamp, path LIMIT ?",
				  PARAMETERS(NUMBER(last ? (int64_t)last->stamp : INT64_MIN),
					     TEXT(path), NUMBER(limit)),
				  ret);
}

int ledger_find_arrival(struct ledger *ledger, const char *origin, struct row **ret)
{
	g_autoptr(GPtrArray) rows = NULL;
	const int r = ledger_select_rows(ledger,
					 "SELECT " COLUMNS " FROM files WHERE origin = ?"
					 " ORDER BY arrived_usec DESC LIMIT 1",
					 PARAMETERS(TEXT(origin)), &rows);

	if (r < 0)
		return r;
	*ret = rows->len > 0 ? g_ptr_array_steal_index(rows, 0) : NULL;
	return 0;
}

int ledger_forget(struct ledger *ledger, const struct row *row)
{
	return database_run(ledger->database, "DELETE FROM files WHERE stamp = ? AND path = ?",
			    PARAMETERS(NUMBER(row->stamp), TEXT(row->path)));
}

int ledger_write_row(struct ledger *ledger, const char *old_path, const struct row *row)
{
	const struct row old = { .stamp = row->stamp, .path = (char *)old_path };
	const int r = old_path ? ledger_forget(ledger, &old) : 0;

	if (r < 0)
		return r;
	return database_run(
		ledger->database, "REPLACE INTO files (" COLUMNS ") VALUES (?,?,?,?,?,?,?,?,?,?,?)",
		PARAMETERS(NUMBER(row->stamp), TEXT(row->path), TEXT(row->origin),
			   NUMBER(row->state), NUMBER(row->archive_stamp), NUMBER(row->complete),
			   NUMBER(row->starts), NUMBER(row->crashes), NUMBER(row->arrived_usec),
			   NUMBER(row->missing_usec), TEXT(row->pending_entries)));
}

int ledger_put(struct ledger *ledger, const char *old_path, const struct row *row)
{
	const int r = database_begin(ledger->database) ?: ledger_write_row(ledger, old_path, row);

	return database_end(ledger->database, r);
}

int ledger_put_verdict(struct ledger *ledger, const char *old_path, const struct row *row,
		       const char *entries, const char *fresh_in)
{
	int r = database_begin(ledger->database)
		?: ledger_write_row(ledger, old_path, row)
		?: database_run(ledger->database, "INSERT INTO outbox (entries) VALUES (?)",
				 PARAMETERS(TEXT(entries)))
		?: ledger_images_note(ledger, row, entries);

	if (r == 0 && fresh_in)
		r = database_run(ledger->database, "REPLACE INTO spools VALUES (?, ?)",
				 PARAMETERS(TEXT(fresh_in), NUMBER(g_get_real_time())));
	return database_end(ledger->database, r);
}

int ledger_mark_missing(struct ledger *ledger, const GPtrArray *rows, uint64_t now_usec)
{
	if (rows->len == 0)
		return 0;

	int r = database_begin(ledger->database);
	for (unsigned i = 0; r == 0 && i < rows->len; i++) {
		const struct row *row = rows->pdata[i];

		r = database_run(ledger->database,
				 "UPDATE files SET missing_usec = ? WHERE stamp = ? AND path = ?",
				 PARAMETERS(NUMBER(now_usec), NUMBER(row->stamp), TEXT(row->path)));
	}
	return database_end(ledger->database, r);
}

int ledger_prune(struct ledger *ledger, uint64_t missing_before_usec)
{
	static const char orphans[] =
		"DELETE FROM missing_images WHERE NOT EXISTS"
		" (SELECT 1 FROM files WHERE files.stamp = missing_images.stamp);"
		"DELETE FROM archived_builds WHERE archive IN (SELECT archive FROM archived_builds"
		" WHERE build_id = '' AND NOT EXISTS (SELECT 1 FROM files WHERE stamp = archive));"
		"DELETE FROM map_claims WHERE NOT EXISTS (SELECT 1 FROM files WHERE stamp = map)";
	const int r = database_run(ledger->database,
				   "DELETE FROM files WHERE missing_usec > 0 AND missing_usec < ?",
				   PARAMETERS(NUMBER(missing_before_usec)));

	return r < 0 ? r : database_run_script(ledger->database, orphans);
}

int ledger_last_recording(struct ledger *ledger, const char *spool, uint64_t *ret_usec)
{
	return database_number(ledger->database,
			       "SELECT last_recording_usec FROM spools WHERE path = ?",
			       PARAMETERS(TEXT(spool)), ret_usec);
}

struct unsent {
	int64_t id;
	char *entries;
};

static void read_unsent(sqlite3_stmt *statement, void *unsent)
{
	*(struct unsent *)unsent =
		(struct unsent){ sqlite3_column_int64(statement, 0), column_text(statement, 1) };
}

int ledger_next_unsent(struct ledger *ledger, int64_t after_id, int64_t *ret_id, char **ret_entries)
{
	struct unsent unsent = { 0 };
	const int r = database_query(
		ledger->database,
		"SELECT id, ifnull(entries, '') FROM outbox WHERE id > ? ORDER BY id LIMIT 1",
		PARAMETERS(NUMBER(after_id)), read_unsent, &unsent);

	if (r < 0) {
		g_free(unsent.entries);
		return r;
	}
	*ret_id = unsent.id;
	*ret_entries = unsent.entries;
	return 0;
}

int ledger_mark_sent(struct ledger *ledger, int64_t up_to_id)
{
	return database_run(ledger->database, "DELETE FROM outbox WHERE id <= ?",
			    PARAMETERS(NUMBER(up_to_id)));
}

int ledger_count_unsent(struct ledger *ledger, uint64_t *ret)
{
	/* Ids have no gaps, and counting would read the whole of a long backlog. */
	return database_number(ledger->database,
			       "SELECT (SELECT max(id) FROM outbox WHERE id > 0)"
			       " - (SELECT min(id) FROM outbox WHERE id > 0) + 1",
			       NULL, ret);
}

int ledger_recheck(struct ledger *ledger, const char *path, bool only_incomplete,
		   uint64_t *ret_count)
{
	static const char allow_supply_again[] =
		"UPDATE missing_images SET supplied = 0 WHERE supplied AND stamp IN"
		" (SELECT stamp FROM files WHERE state = ?)";
	/* Every path below a folder sorts between these two, as '0' follows '/'. */
	g_autofree char *low = g_strconcat(path, "/", NULL);
	g_autofree char *high = g_strconcat(path, "0", NULL);
	const int r = database_run(
		ledger->database,
		"UPDATE files SET state = ?1, starts = 0, crashes = 0"
		" WHERE state IN (?1, ?2, ?3) AND missing_usec = 0 AND NOT (?4 AND complete)"
		" AND (path = ?5 OR (path > ?6 AND path < ?7)"
		" OR origin = ?5 OR (origin > ?6 AND origin < ?7))",
		PARAMETERS(NUMBER(ROW_RECHECK), NUMBER(ROW_JUDGED), NUMBER(ROW_UNREADABLE),
			   NUMBER(only_incomplete), TEXT(path), TEXT(low), TEXT(high)));

	return r ?: database_number(ledger->database, "SELECT changes()", NULL, ret_count)
		?: database_run(ledger->database, allow_supply_again, PARAMETERS(NUMBER(ROW_RECHECK)));
}
