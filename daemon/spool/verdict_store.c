#include "spool/verdict_store.h"

#include "base/log.h"
#include "output/metrics.h"
#include "spool/outbox.h"
#include "spool/pairing.h"
#include "spool/sorter.h"

/* The arguments of ledger_put_verdict(). */
struct unstored {
	char *old_path;
	struct row *row;
	char *entries;
	char *fresh_in;
};

struct verdict_store {
	struct context *context;
	GQueue unstored; /* short, as no worker starts during a fault */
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

struct verdict_store *verdict_store_new(struct context *context)
{
	struct verdict_store *store = g_new0(struct verdict_store, 1);

	store->context = context;
	return store;
}

void verdict_store_free(struct verdict_store *store)
{
	if (!store)
		return;
	g_queue_clear_full(&store->unstored, destroy_unstored);
	g_free(store);
}

void verdict_store_flush(struct verdict_store *store)
{
	const struct unstored *next;

	while ((next = g_queue_peek_head(&store->unstored)) &&
	       ledger_put_verdict(store->context->ledger, next->old_path, next->row, next->entries,
				  next->fresh_in) == 0)
		destroy_unstored(g_queue_pop_head(&store->unstored));
	outbox_wake(store->context->outbox);
}

static void store_entries(struct verdict_store *store, const struct row *row, const char *new_path,
			  bool unsorted, json_object *entries, const char *fresh_in)
{
	struct unstored *unstored = g_new(struct unstored, 1);
	char *text = g_strdup(json_object_to_json_string_ext(entries, JSON_C_TO_STRING_PLAIN));
	struct row stored = *row;

	stored.path = new_path ? (char *)new_path : row->path;
	stored.unsorted = unsorted ? text : NULL;
	*unstored = (struct unstored){ g_strdup(row->path), row_copy(&stored), text,
				       g_strdup(fresh_in) };
	g_queue_push_tail(&store->unstored, unstored);
	verdict_store_flush(store);
}

/*
 * A recording and its archive or maps take several moves. If the daemon dies between them, judging
 * the recording again could send it somewhere else, so the verdict is kept to finish the job with.
 */
static void note_sorting(struct verdict_store *store, const struct row *row, json_object *entries)
{
	struct row sorting = *row;

	sorting.state = ROW_STARTED;
	sorting.unsorted = (char *)json_object_to_json_string_ext(entries, JSON_C_TO_STRING_PLAIN);
	(void)ledger_put(store->context->ledger, NULL, &sorting);
}

void verdict_store_add(struct verdict_store *store, const struct spool_settings *spool,
		       const struct spool_item *item, const struct row *row, json_object *entries,
		       bool fresh)
{
	g_autofree char *new_path = NULL;
	g_autofree char *error = NULL;

	sorter_name_entries(entries, row->path);
	if (item && spool->sort && row->state == ROW_JUDGED && sorter_has_companions(item, entries))
		note_sorting(store, row, entries);
	if (item && spool->sort && sorter_move(item, row->stamp, entries, &new_path, &error) < 0) {
		log_line("%s: %s; each scan will try again", row->path, error);
		metrics_increment(store->context->metrics, METRIC_SORT_FAILURES, spool->path);
	}
	metrics_count_verdict(store->context->metrics, spool->path, entries);
	store_entries(store, row, new_path, error != NULL, entries, fresh ? spool->path : NULL);
	if (fresh && new_path && row->archive_stamp == 0)
		pairing_review_previous(store->context, row);
}

bool verdict_store_finish_sorting(struct verdict_store *store, const struct spool_item *item,
				  const struct row *row)
{
	json_object *entries = row && row->state == ROW_STARTED && row->unsorted
				       ? outbox_parse(row->unsorted)
				       : NULL;

	if (!entries)
		return false;

	struct row judged = *row;

	judged.state = ROW_JUDGED;
	verdict_store_add(store, item->spool, item, &judged, entries, true);
	json_object_put(entries);
	return true;
}

void verdict_store_retry_sorting(struct verdict_store *store, const struct spool_item *item,
				 const struct row *row)
{
	json_object *entries = outbox_parse(row->unsorted);
	g_autofree char *new_path = NULL;
	g_autofree char *error = NULL;

	if (entries && sorter_move(item, row->stamp, entries, &new_path, &error) == 0)
		store_entries(store, row, new_path, false, entries, NULL);
	json_object_put(entries);
}

void verdict_store_add_stray(struct verdict_store *store, const struct spool_settings *spool,
			     const struct row *row, const char *cause)
{
	struct ledger *ledger = store->context->ledger;
	AUTO(row) earlier = NULL;
	struct row stray = *row;

	stray.state = ROW_STRAY;
	if (ledger_forget(ledger, row) < 0 ||
	    ledger_find_arrival(ledger, row->origin, INT64_MAX, &earlier) < 0 ||
	    ledger_put(ledger, NULL, &stray) < 0)
		return;
	if (earlier && earlier->state == ROW_STRAY)
		return;
	log_news("%s: ignored: %s", row->path, cause);
	metrics_increment(store->context->metrics, METRIC_STRAYS, spool->path);
}
