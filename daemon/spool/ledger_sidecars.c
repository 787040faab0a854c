/*
 * What the ledger knows of archives and perf maps. Each has a row in `files`, which follows it when
 * it moves and takes the rest along when it is swept.
 */
#include "spool/ledger_private.h"

/* Old recorders pad a short id with zeros, so ids are compared that way. */
#define PADDING "'0000000000000000000000000000000000000000'"

/* Runs the statement in one transaction with storing the file's row. */
static int put_with_row(struct ledger *ledger, const struct row *row, const char *sql,
			const struct parameter *parameters)
{
	return database_end(ledger->database,
			    database_begin(ledger->database)
				    ?: ledger_write_row(ledger, NULL, row)
				    ?: database_run(ledger->database, sql, parameters));
}

static bool finds_any(struct ledger *ledger, const char *sql, const struct parameter *parameters)
{
	uint64_t found = 0;

	return database_number(ledger->database, sql, parameters, &found) == 0 && found;
}

/* The empty id says that the archive has been listed, even if it holds nothing. */
int ledger_put_archive(struct ledger *ledger, const struct row *archive, const char *build_ids)
{
	return put_with_row(ledger, archive,
			    "INSERT OR IGNORE INTO archived_builds SELECT ?1, '' UNION ALL"
			    " SELECT ?1, value FROM json_each(iif(json_valid(?2), ?2, '[]'))"
			    " WHERE type = 'text' AND length(value) = 40",
			    PARAMETERS(NUMBER(archive->stamp), TEXT(build_ids)));
}

bool ledger_has_archive(struct ledger *ledger, uint64_t stamp)
{
	return finds_any(ledger, "SELECT 1 FROM archived_builds WHERE archive = ? LIMIT 1",
			 PARAMETERS(NUMBER(stamp)));
}

int ledger_find_archives(struct ledger *ledger, const char *build_id, GPtrArray **ret)
{
	return ledger_select_rows(
		ledger,
		"SELECT " COLUMNS " FROM archived_builds CROSS JOIN files ON stamp = archive"
		" WHERE build_id = substr(? || " PADDING ", 1, 40) AND missing_usec = 0"
		" ORDER BY archived_builds.rowid DESC LIMIT 256",
		PARAMETERS(TEXT(build_id)), ret);
}

struct lacks {
	GPtrArray *rows;
	GPtrArray *build_ids;
};

static void read_lack(sqlite3_stmt *statement, void *data)
{
	const struct lacks *lacks = data;
	const int last = sqlite3_column_count(statement) - 1;

	ledger_read_row(statement, lacks->rows);
	if (lacks->rows->len > lacks->build_ids->len)
		g_ptr_array_add(lacks->build_ids,
				g_strdup((const char *)sqlite3_column_text(statement, last) ?: ""));
}

int ledger_find_lacking(struct ledger *ledger, uint64_t archive_stamp, GPtrArray *build_ids,
			GPtrArray **ret)
{
	g_autoptr(GPtrArray) rows = rows_new();
	const int r = database_query(
		ledger->database,
		"SELECT " COLUMNS ", id FROM (SELECT stamp, build_id AS id FROM missing_images)"
		" CROSS JOIN files USING (stamp) WHERE state = ?2 AND missing_usec = 0 AND"
		" substr(id || " PADDING ", 1, 40)"
		" IN (SELECT build_id FROM archived_builds WHERE archive = ?1)",
		PARAMETERS(NUMBER(archive_stamp), NUMBER(ROW_JUDGED)), read_lack,
		&(struct lacks){ rows, build_ids });

	if (r == 0)
		*ret = g_steal_pointer(&rows);
	return r;
}

int ledger_claim_map(struct ledger *ledger, const struct row *map, uint64_t recording_stamp,
		     uint64_t run)
{
	return put_with_row(ledger, map, "REPLACE INTO map_claims VALUES (?, ?, ?)",
			    PARAMETERS(NUMBER(map->stamp), NUMBER(recording_stamp), NUMBER(run)));
}

bool ledger_has_claim(struct ledger *ledger, uint64_t map_stamp, uint64_t recording_stamp)
{
	return finds_any(ledger, "SELECT 1 FROM map_claims WHERE map = ? AND recording = ?",
			 PARAMETERS(NUMBER(map_stamp), NUMBER(recording_stamp)));
}

/* Claims differ only in the halves that some of them leave at 0. */
static void merge_run(sqlite3_stmt *statement, void *run)
{
	*(uint64_t *)run |= (uint64_t)sqlite3_column_int64(statement, 0);
}

uint64_t ledger_run_of_map(struct ledger *ledger, uint64_t map_stamp)
{
	uint64_t run = 0;

	(void)database_query(ledger->database, "SELECT DISTINCT run FROM map_claims WHERE map = ?",
			     PARAMETERS(NUMBER(map_stamp)), merge_run, &run);
	return run;
}
