#include <sqlite3.h>

#include "spool/ledger.h"
#include "support/test.h"

struct fixture {
	char *folder;
	struct ledger *ledger;
};

static int open_version_1(void **state)
{
	struct fixture *fixture = g_new0(struct fixture, 1);
	g_autofree char *script = NULL;
	g_autofree char *error = NULL;
	sqlite3 *database = NULL;

	fixture->folder = g_dir_make_tmp("perfvet-ledger-XXXXXX", NULL);
	g_autofree char *path = g_build_filename(fixture->folder, "ledger.sqlite", NULL);
	assert_true(g_file_get_contents("tests/spool/ledger-v1.sql", &script, NULL, NULL));
	assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
	assert_int_equal(sqlite3_exec(database, script, NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(database);

	assert_int_equal(ledger_open(fixture->folder, &fixture->ledger, &error), 0);
	*state = fixture;
	return 0;
}

static int remove_ledger(void **state)
{
	struct fixture *fixture = *state;
	g_autofree char *path = g_strdup(ledger_path(fixture->ledger));
	g_autofree char *lock = g_build_filename(fixture->folder, "lock", NULL);

	ledger_free(fixture->ledger);
	const bool removed = unlink(path) == 0 && unlink(lock) == 0 && rmdir(fixture->folder) == 0;
	g_free(fixture->folder);
	g_free(fixture);
	return removed ? 0 : -1;
}

static struct ledger *ledger_of(void **state)
{
	return ((struct fixture *)*state)->ledger;
}

/* The rows' states in the order of their stamps, two rows to a page. */
static void assert_states(struct ledger *ledger, const enum row_state *expected, size_t count)
{
	AUTO(row) last = NULL;
	size_t seen = 0;

	for (;;) {
		g_autoptr(GPtrArray) rows = NULL;

		assert_int_equal(ledger_page(ledger, last, 2, &rows), 0);
		if (rows->len == 0)
			break;
		assert_true(seen + rows->len <= count);
		for (unsigned i = 0; i < rows->len && seen < count; i++)
			assert_int_equal(((struct row *)rows->pdata[i])->state, expected[seen++]);
		row_free(last);
		last = row_copy(rows->pdata[rows->len - 1]);
	}
	assert_int_equal(seen, count);
}

TEST_WITH(version_1_keeps_its_meaning, open_version_1, remove_ledger)
{
	static const enum row_state states[] = { ROW_JUDGED,  ROW_JUDGED,     ROW_STARTED,
						 ROW_RECHECK, ROW_UNREADABLE, ROW_STRAY,
						 ROW_JUDGED };
	struct ledger *ledger = ledger_of(state);
	g_autoptr(GPtrArray) rows = NULL;
	AUTO(row) latest = NULL;
	uint64_t usec = 0;

	assert_states(ledger, states, G_N_ELEMENTS(states));
	assert_int_equal(ledger_find(ledger, UINT64_MAX - 1, "/spool/renamed", &rows), 0);
	assert_int_equal(rows->len, 1);

	const struct row *row = rows->pdata[0];
	assert_string_equal(row->path, "/spool/clean/web/perf.data");
	assert_int_equal(row->archive_stamp, 77);
	assert_true(row->complete);
	assert_null(row->pending_entries);

	assert_int_equal(ledger_find_arrival(ledger, row->origin, &latest), 0);
	assert_int_equal(latest->stamp, 3);
	assert_non_null(latest->pending_entries);
	assert_int_equal(ledger_last_recording(ledger, "/spool", &usec), 0);
	assert_int_equal(usec, 8000);
}

TEST_WITH(verdicts_queue_in_order_and_ids_are_not_reused, open_version_1, remove_ledger)
{
	const struct row row = { .stamp = 9, .path = (char *)"/a", .origin = (char *)"/a" };
	struct ledger *ledger = ledger_of(state);
	g_autofree char *first = NULL, *second = NULL, *third = NULL;
	uint64_t count = 0;
	int64_t id = 0;

	assert_int_equal(ledger_next_unsent(ledger, 0, &id, &first), 0);
	assert_string_equal(first, "[{\"type\":\"summary\",\"verdict\":\"bad\"}]");
	assert_int_equal(ledger_mark_sent(ledger, id), 0);
	assert_int_equal(ledger_count_unsent(ledger, &count), 0);
	assert_int_equal(count, 0);

	assert_int_equal(ledger_put_verdict(ledger, NULL, &row, "second", NULL), 0);
	assert_int_equal(ledger_recover(ledger), 0);
	assert_int_equal(ledger_put_verdict(ledger, NULL, &row, "third", NULL), 0);
	assert_int_equal(ledger_count_unsent(ledger, &count), 0);
	assert_int_equal(count, 2);
	assert_int_equal(ledger_next_unsent(ledger, id, &id, &second), 0);
	assert_string_equal(second, "second");
	assert_int_equal(ledger_next_unsent(ledger, id, &id, &third), 0);
	assert_string_equal(third, "third");
}

static uint64_t recheck(struct ledger *ledger, const char *path, bool only_incomplete)
{
	uint64_t count = 0;

	assert_int_equal(ledger_recheck(ledger, path, only_incomplete, &count), 0);
	return count;
}

TEST_WITH(recheck_goes_by_whole_names_and_skips_strays_and_the_missing, open_version_1,
	  remove_ledger)
{
	struct ledger *ledger = ledger_of(state);

	assert_int_equal(recheck(ledger, "/spool/we", false), 0);
	assert_int_equal(recheck(ledger, "/spool/web", true), 1);
	assert_int_equal(recheck(ledger, "/spool/web", false), 2);
	assert_int_equal(recheck(ledger, "/spool/clean/web/perf.data", false), 1);
	assert_int_equal(recheck(ledger, "", true), 2);
	assert_int_equal(recheck(ledger, "", false), 4);
}

TEST_WITH(only_rows_missing_for_long_enough_are_pruned, open_version_1, remove_ledger)
{
	struct ledger *ledger = ledger_of(state);
	g_autoptr(GPtrArray) before = NULL, after = NULL;

	assert_int_equal(ledger_prune(ledger, 9000), 0);
	assert_int_equal(ledger_page(ledger, NULL, 100, &before), 0);
	assert_int_equal(before->len, 7);
	assert_int_equal(ledger_prune(ledger, 9001), 0);
	assert_int_equal(ledger_page(ledger, NULL, 100, &after), 0);
	assert_int_equal(after->len, 6);
}
