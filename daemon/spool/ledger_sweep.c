#include "spool/ledger_sweep.h"

#include "base/each.h"
#include "base/table_memory.h"
#include "output/metrics.h"
#include "spool/fingerprint.h"
#include "spool/ledger.h"

#define PAGE_ROWS 512
/* A row outlives its file by this many scans, in case it was renamed or its mount comes back. */
#define GRACE_SCANS 10

struct spool_counts {
	uint64_t judged;
	uint64_t incomplete;
};

struct sweep {
	struct context *context;
	struct row *last;
	GHashTable *counts_by_spool;
};

struct sweep *sweep_new(struct context *context)
{
	struct sweep *sweep = g_new0(struct sweep, 1);

	sweep->context = context;
	sweep->counts_by_spool = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return sweep;
}

void sweep_free(struct sweep *sweep)
{
	if (!sweep)
		return;
	g_hash_table_unref(sweep->counts_by_spool);
	row_free(sweep->last);
	g_free(sweep);
}

static struct spool_counts *counts_of(struct sweep *sweep, const struct spool_settings *spool)
{
	return table_entry(sweep->counts_by_spool, spool, sizeof(struct spool_counts));
}

static void count(struct sweep *sweep, const struct row *row)
{
	struct spool_counts *counts =
		counts_of(sweep, spool_containing(sweep->context->settings, row->path));

	if (row->state == ROW_STARTED || row->state == ROW_STRAY)
		return;
	counts->judged++;
	counts->incomplete += !row->complete;
}

static void conclude(struct sweep *sweep, uint64_t now_usec)
{
	const uint64_t grace_usec = GRACE_SCANS * sweep->context->settings->rescan_usec;

	(void)ledger_prune(sweep->context->ledger, now_usec - MIN(grace_usec, now_usec));
	FOR_EACH_POINTER (const struct spool_settings, spool, sweep->context->settings->spools) {
		const struct spool_counts *counts = counts_of(sweep, spool);

		metrics_set(sweep->context->metrics, METRIC_INCOMPLETE_RATIO, spool->path,
			    (double)counts->incomplete / (double)MAX(counts->judged, 1));
	}
}

bool sweep_step(struct sweep *sweep, const struct scan_cache *cache)
{
	const uint64_t now_usec = (uint64_t)g_get_real_time();
	g_autoptr(GPtrArray) gone = g_ptr_array_new();
	g_autoptr(GPtrArray) rows = NULL;

	if (ledger_fault(sweep->context->ledger) ||
	    ledger_page(sweep->context->ledger, sweep->last, PAGE_ROWS, &rows) < 0)
		return false;
	if (rows->len == 0) {
		conclude(sweep, now_usec);
		return false;
	}

	FOR_EACH_POINTER (struct row, row, rows) {
		if (row->missing_usec > 0)
			continue;
		if (!scan_cache_has(cache, row->path, row->stamp) &&
		    fingerprint_is_gone(sweep->context->settings, row->path, row->stamp))
			g_ptr_array_add(gone, row);
		else
			count(sweep, row);
	}
	row_free(sweep->last);
	sweep->last = row_copy(rows->pdata[rows->len - 1]);
	return ledger_mark_missing(sweep->context->ledger, gone, now_usec) == 0;
}
