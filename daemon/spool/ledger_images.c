/* The ledger's list of the binaries that its incomplete recordings lacked. */
#include "spool/ledger_private.h"

#define IMAGES_NOT_FOUND                                                  \
	" FROM json_each(iif(json_valid(?2), ?2, '[]'), '$[#-1].images')" \
	" WHERE type = 'object' AND NOT json_extract(value, '$.found')"   \
	" AND json_extract(value, '$.build_id') IS NOT NULL"

/* An image that is still missing once supplied stays marked, so that it is not tried for ever. */
int ledger_images_note(struct ledger *ledger, const struct row *row, const char *entries)
{
	const char *incomplete = row->complete ? "[]" : entries;
	const int r =
		database_run(ledger->database,
			     "DELETE FROM missing_images WHERE stamp = ?1 AND build_id NOT IN"
			     " (SELECT json_extract(value, '$.build_id')" IMAGES_NOT_FOUND ")",
			     PARAMETERS(NUMBER(row->stamp), TEXT(incomplete)));

	if (r < 0 || row->complete)
		return r;
	return database_run(ledger->database,
			    "INSERT OR IGNORE INTO missing_images SELECT ?1,"
			    " json_extract(value, '$.build_id'),"
			    " json_extract(value, '$.path'), 0" IMAGES_NOT_FOUND,
			    PARAMETERS(NUMBER(row->stamp), TEXT(entries)));
}

static void list_one(sqlite3_stmt *statement, void *data)
{
	missing_image_fn *const *each = data;

	(*each)((const char *)sqlite3_column_text(statement, 0) ?: "",
		(uint64_t)sqlite3_column_int64(statement, 1),
		(const char *)sqlite3_column_text(statement, 2) ?: "");
}

int ledger_list_missing_images(struct ledger *ledger, missing_image_fn *each)
{
	return database_query(ledger->database,
			      "SELECT build_id, count(*), min(missing_images.path)"
			      " FROM missing_images JOIN files USING (stamp)"
			      " WHERE NOT supplied AND NOT complete AND missing_usec = 0"
			      " GROUP BY build_id ORDER BY 2 DESC, 1",
			      NULL, list_one, &each);
}

/* The ids come as a JSON array, so that one pass over the table serves any number of them. */
#define NEWLY_SUPPLIED " WHERE NOT supplied AND build_id IN (SELECT value FROM json_each(?1))"

int ledger_recheck_images(struct ledger *ledger, char *const *build_ids, uint64_t *ret_count)
{
	g_autofree char *joined = g_strjoinv("\",\"", (char **)build_ids);
	g_autofree char *list = g_strconcat("[\"", joined, "\"]", NULL);
	const int r = database_begin(ledger->database)
		?: database_run(ledger->database,
				 "UPDATE files SET state = ?2, starts = 0, crashes = 0"
				 " WHERE state IN (?2, ?3) AND missing_usec = 0 AND NOT complete"
				 " AND stamp IN (SELECT stamp FROM missing_images" NEWLY_SUPPLIED ")",
				 PARAMETERS(TEXT(list), NUMBER(ROW_RECHECK), NUMBER(ROW_JUDGED)))
		?: database_number(ledger->database, "SELECT changes()", NULL, ret_count)
		?: database_run(ledger->database,
				 "UPDATE missing_images SET supplied = 1" NEWLY_SUPPLIED,
				 PARAMETERS(TEXT(list)));

	return database_end(ledger->database, r);
}
