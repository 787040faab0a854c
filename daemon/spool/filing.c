#include "spool/filing.h"

#include "base/log.h"
#include "output/metrics.h"
#include "spool/outbox.h"
#include "spool/sorter.h"

/* The arguments of ledger_put_verdict(). */
struct unstored {
	char *old_path;
	struct row *row;
	char *entries;
	char *fresh_in;
};

struct filing {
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

struct filing *filing_new(struct context *context)
{
	struct filing *filing = g_new0(struct filing, 1);

	filing->context = context;
	return filing;
}

void filing_free(struct filing *filing)
{
	if (!filing)
		return;
	g_queue_clear_full(&filing->unstored, destroy_unstored);
	g_free(filing);
}

void filing_flush(struct filing *filing)
{
	const struct unstored *next;

	while ((next = g_queue_peek_head(&filing->unstored)) &&
	       ledger_put_verdict(filing->context->ledger, next->old_path, next->row, next->entries,
				  next->fresh_in) == 0)
		destroy_unstored(g_queue_pop_head(&filing->unstored));
	outbox_wake(filing->context->outbox);
}

static void store(struct filing *filing, const struct row *row, const char *new_path, bool unsorted,
		  json_object *entries, const char *fresh_in)
{
	struct unstored *unstored = g_new(struct unstored, 1);
	char *text = g_strdup(json_object_to_json_string_ext(entries, JSON_C_TO_STRING_PLAIN));
	struct row stored = *row;

	stored.path = new_path ? (char *)new_path : row->path;
	stored.unsorted = unsorted ? text : NULL;
	*unstored = (struct unstored){ g_strdup(row->path), row_copy(&stored), text,
				       g_strdup(fresh_in) };
	g_queue_push_tail(&filing->unstored, unstored);
	filing_flush(filing);
}

void filing_verdict(struct filing *filing, const struct spool_settings *spool,
		    const struct place *place, const struct row *row, json_object *entries,
		    bool fresh)
{
	g_autofree char *new_path = NULL;
	g_autofree char *error = NULL;

	sorter_name_entries(entries, row->path);
	if (place && spool->sort && sorter_move(place, entries, &new_path, &error) < 0) {
		log_line("%s: %s; each scan will try again", row->path, error);
		metrics_increment(filing->context->metrics, METRIC_SORT_FAILURES, spool->path);
	}
	metrics_count_verdict(filing->context->metrics, spool->path, entries);
	store(filing, row, new_path, error != NULL, entries, fresh ? spool->path : NULL);
}

void filing_retry_sorting(struct filing *filing, const struct place *place, const struct row *row)
{
	json_object *entries = outbox_parse(row->unsorted);
	g_autofree char *new_path = NULL;
	g_autofree char *error = NULL;

	if (entries && sorter_move(place, entries, &new_path, &error) == 0)
		store(filing, row, new_path, false, entries, NULL);
	json_object_put(entries);
}

void filing_stray(struct filing *filing, const struct spool_settings *spool, const struct row *row,
		  const char *cause)
{
	struct ledger *ledger = filing->context->ledger;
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
	metrics_increment(filing->context->metrics, METRIC_STRAYS, spool->path);
}
