#include "spool/verdict_store.h"

#include <fcntl.h>

#include "base/json_file.h"
#include "base/log.h"
#include "input/input.h"
#include "input/reader_rights.h"
#include "output/metrics.h"
#include "spool/intake.h"
#include "spool/outbox.h"
#include "spool/perf_maps.h"
#include "verdict/entry.h"

/* The arguments of ledger_put_verdict(). */
struct unstored {
	char *old_path;
	struct row *row;
	char *entries;
	char *fresh_in;
};

static void destroy_unstored(void *data)
{
	struct unstored *unstored = data;

	g_free(unstored->old_path);
	row_free(unstored->row);
	g_free(unstored->entries);
	g_free(unstored->fresh_in);
	g_free(unstored);
}

void verdict_store_done(struct context *context)
{
	g_queue_clear_full(&context->unstored_verdicts, destroy_unstored);
}

void verdict_store_flush(struct context *context)
{
	const struct unstored *next;

	while ((next = g_queue_peek_head(&context->unstored_verdicts)) &&
	       ledger_put_verdict(context->ledger, next->old_path, next->row, next->entries,
				  next->fresh_in) == 0)
		destroy_unstored(g_queue_pop_head(&context->unstored_verdicts));
	outbox_wake(context->outbox);
}

static void store_entries(struct context *context, const struct row *row, const char *new_path,
			  bool move_failed, json_object *entries, const char *fresh_in)
{
	struct unstored *unstored = g_new(struct unstored, 1);
	char *text = g_strdup(json_object_to_json_string_ext(entries, JSON_C_TO_STRING_PLAIN));
	struct row stored = *row;

	stored.path = new_path ? (char *)new_path : row->path;
	stored.pending_entries = move_failed ? text : NULL;
	*unstored = (struct unstored){ g_strdup(row->path), row_copy(&stored), text,
				       g_strdup(fresh_in) };
	g_queue_push_tail(&context->unstored_verdicts, unstored);
	verdict_store_flush(context);
}

static int sort(struct context *context, const struct new_verdict *verdict, bool noted,
		char **ret_path, char **ret_error)
{
	g_autoptr(GHashTable) maps =
		perf_maps_open_claimed(context, verdict->row, summary_of(verdict->entries));
	const struct sorting sorting = { .recording = verdict->item,
					 .row = verdict->row,
					 .lent = verdict->lent,
					 .maps = maps,
					 .entries = verdict->entries,
					 .ledger = noted ? context->ledger : NULL };

	return sorter_move(&sorting, ret_path, ret_error);
}

/* The next recording may need the archive before inotify has told where it is. */
static void offer_archive_of(struct context *context, const char *path)
{
	AUTO_SPOOL_ITEM(recording);
	g_autofree char *name = spool_item_open(context->settings, path, &recording) < 0
					? NULL
					: input_find_archive(recording.folder_fd, recording.name);

	if (!name)
		return;

	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *archive_path = g_build_filename(folder, name, NULL);
	const struct spool_item archive = spool_item_beside(&recording, archive_path);

	(void)intake_offer_for_listing(context, &archive, HINT_SEEN);
}

/* A copy has a stamp of its own, and must not pass for a new archive. */
static uint64_t stamp_of_archive_beside(const struct settings *settings, const char *path)
{
	AUTO_SPOOL_ITEM(recording);

	return spool_item_open(settings, path, &recording) < 0
		       ? 0
		       : fingerprint_archive(recording.folder_fd, recording.name).stamp;
}

/* Another user's recording may be private, and so may the paths of the programs in it. */
static bool is_of_the_operator(const struct spool_item *item)
{
	struct stat st;

	if (!item || fstatat(item->folder_fd, item->name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return false;

	const struct reader_rights rights = reader_rights_of_owner(&st);

	return reader_rights_are_unlimited(&rights);
}

bool verdict_store_add(struct context *context, const struct new_verdict *verdict)
{
	const struct spool_settings *spool = verdict->spool;
	const bool of_the_operator = is_of_the_operator(verdict->item);
	struct row row = *verdict->row;
	g_autofree char *new_path = NULL;
	g_autofree char *error = NULL;

	if (!verdict->item || !spool->sort)
		sorter_name_entries(verdict->entries, row.path);
	else if (sort(context, verdict, row.state == ROW_JUDGED, &new_path, &error) == -ESTALE)
		return false;

	if (new_path && verdict->lent)
		row.archive_stamp = stamp_of_archive_beside(context->settings, new_path);
	if (error) {
		log_line("%s: %s; each scan will try again", row.path, error);
		metrics_increment(context->metrics, METRIC_SORT_FAILURES, spool->path);
	}
	metrics_count_verdict(context->metrics, spool->path, verdict->entries);
	metrics_set_workloads(context->metrics, spool->path, summary_of(verdict->entries),
			      of_the_operator);
	store_entries(context, &row, new_path, error != NULL, verdict->entries,
		      verdict->fresh ? spool->path : NULL);
	if (row.archive_stamp)
		offer_archive_of(context, new_path ?: row.path);
	return true;
}

bool verdict_store_finish_sorting(struct context *context, const struct spool_item *item,
				  const struct row *row)
{
	g_autoptr(json_object) entries = row && row->state == ROW_STARTED && row->pending_entries
						 ? outbox_parse(row->pending_entries)
						 : NULL;

	if (!entries)
		return false;

	struct row judged = *row;

	judged.state = ROW_JUDGED;

	return verdict_store_add(context, &(struct new_verdict){ .spool = item->spool,
								 .item = item,
								 .row = &judged,
								 .entries = entries,
								 .fresh = true });
}

void verdict_store_retry_sorting(struct context *context, const struct spool_item *item,
				 const struct row *row)
{
	g_autoptr(json_object) entries = outbox_parse(row->pending_entries);
	g_autofree char *new_path = NULL;
	g_autofree char *error = NULL;

	if (entries &&
	    sort(context, &(struct new_verdict){ .item = item, .row = row, .entries = entries },
		 false, &new_path, &error) == 0)
		store_entries(context, row, new_path, false, entries, NULL);
}

void verdict_store_add_stray(struct context *context, const struct spool_settings *spool,
			     const struct row *row, const char *cause)
{
	struct ledger *ledger = context->ledger;
	AUTO(row) earlier = NULL;
	struct row stray = *row;

	stray.state = ROW_STRAY;
	if (ledger_forget(ledger, row) < 0 ||
	    ledger_find_arrival(ledger, row->origin, &earlier) < 0 ||
	    ledger_put(ledger, NULL, &stray) < 0)
		return;
	if (earlier && earlier->state == ROW_STRAY)
		return;
	log_news("%s: ignored: %s", row->path, cause);
	metrics_increment(context->metrics, METRIC_STRAYS, spool->path);
}
