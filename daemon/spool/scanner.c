#include "spool/scanner.h"

#include <string.h>

#include "base/each.h"
#include "base/log.h"
#include "base/path.h"
#include "input/reopen.h"
#include "output/metrics.h"
#include "spool/intake.h"
#include "spool/ledger_sweep.h"
#include "spool/perf_maps.h"
#include "spool/sorter.h"
#include "spool/staging.h"
#include "spool/timer.h"
#include "spool/watcher.h"

/* Names to look at in one turn of the loop: a few milliseconds' work. */
#define TURN_LIMIT 512
#define MAX_DEPTH 32
/* A sweep reads the whole ledger, so a large one gets it rarely: every 10 min at 100,000 files. */
#define SWEEP_PAUSE_PER_FILE_USEC ((uint64_t)6 * G_TIME_SPAN_MILLISECOND)

struct scanner {
	struct context *context;
	struct watcher *watcher;
	sd_event_source *timer;

	GQueue folders; /* paths still to read */
	char *folder; /* the one being read, or NULL */
	DIR *dir;

	bool scanning; /* all spools, and not just a new folder */
	uint64_t next_scan_usec; /* UINT64_MAX during a scan, unless another is asked for */
	struct sweep *sweep; /* not NULL while it follows a scan */
	uint64_t next_sweep_usec;
	struct scan_cache cache;
	GHashTable *unreadable; /* folders that have had their line in the log */
};

static void note_unreadable(struct scanner *scanner, const char *folder, const char *cause)
{
	if (g_hash_table_add(scanner->unreadable, g_strdup(folder)))
		log_line("%s: cannot read this folder: %s; waiting until that changes", folder,
			 cause);
}

static void note_readable(struct scanner *scanner, const char *folder)
{
	if (g_hash_table_remove(scanner->unreadable, folder))
		log_news("%s: this folder can be read now", folder);
}

static void close_folder(struct scanner *scanner)
{
	g_clear_pointer(&scanner->dir, closedir);
	g_clear_pointer(&scanner->folder, g_free);
}

/* A status folder does not count, so that sorting never moves a file out of reach. */
static unsigned depth_of(const struct spool_settings *spool, const char *folder)
{
	unsigned depth = sorter_is_sorted(spool, folder) ? 0 : 1;

	for (const char *c = path_within(folder, spool->path); *c; c++)
		depth += *c == '/';
	return depth;
}

static void open_folder(struct scanner *scanner, const char *folder)
{
	const struct settings *settings = scanner->context->settings;
	const struct spool_settings *spool = spool_containing(settings, folder);

	if (!spool)
		return;

	const bool is_spool = strcmp(folder, spool->path) == 0;
	if (depth_of(spool, folder) > MAX_DEPTH) {
		note_unreadable(scanner, folder,
				"it is more than " G_STRINGIFY(MAX_DEPTH) " levels deep");
		return;
	}

	/* The watch comes first, so that no file can slip in between the two. */
	(void)watcher_add(scanner->watcher, folder, is_spool);
	AUTO_FD fd = spool_open_folder(spool, folder);
	if (fd < 0) {
		if (is_spool || (fd != -ENOENT && fd != -ENOTDIR && fd != -ELOOP))
			note_unreadable(scanner, folder, g_strerror(-fd));
		return;
	}
	/* Something is staged only if the daemon died while it sorted. */
	staging_put_back(fd);
	scanner->dir = list_subfolder(fd, ".");
	scanner->folder = scanner->dir ? g_strdup(folder) : NULL;
}

static bool is_our_own(const struct settings *settings, const char *path)
{
	return strcmp(path, settings->state_dir) == 0 ||
	       g_strcmp0(path, settings->metrics_file) == 0;
}

static void scan_name(struct scanner *scanner, const char *name)
{
	const struct settings *settings = scanner->context->settings;
	g_autofree char *path = g_strconcat(scanner->folder, "/", name, NULL);
	const struct spool_item item = { spool_containing(settings, path), path, name,
					 dirfd(scanner->dir) };
	struct fingerprint file = { 0 };

	if (is_our_own(settings, path))
		return;

	const int r = fingerprint_take(item.folder_fd, name, &file);
	if (r < 0) {
		if (r != -ENOENT)
			note_unreadable(scanner, scanner->folder, g_strerror(-r));
	} else if (file.kind == FILE_FOLDER) {
		if (!perf_maps_is_folder(&item))
			g_queue_push_tail(&scanner->folders, g_steal_pointer(&path));
	} else if (scan_cache_has(&scanner->cache, path, file.stamp) ||
		   intake_offer(scanner->context, &item, HINT_SEEN)) {
		if (scanner->scanning)
			scan_cache_add(&scanner->cache, path, file.stamp);
	}
}

/* False if there is no folder left to read. */
static bool scan_one(struct scanner *scanner)
{
	if (!scanner->dir) {
		g_autofree char *folder = g_queue_pop_head(&scanner->folders);

		if (folder)
			open_folder(scanner, folder);
		return folder != NULL;
	}

	errno = 0;
	const struct dirent *entry = readdir(scanner->dir);
	if (!entry) {
		if (errno != 0 && errno != ENOENT)
			note_unreadable(scanner, scanner->folder, g_strerror(errno));
		close_folder(scanner);
	} else if (!intake_ignores(entry->d_name)) {
		scan_name(scanner, entry->d_name);
	}
	return true;
}

static void begin_scan(struct scanner *scanner)
{
	scanner->next_scan_usec = UINT64_MAX;
	scanner->scanning = true;
	FOR_EACH_POINTER (const struct spool_settings, spool, scanner->context->settings->spools)
		g_queue_push_tail(&scanner->folders, g_strdup(spool->path));
}

static void end_scan(struct scanner *scanner)
{
	scanner->scanning = false;
	scan_cache_end_scan(&scanner->cache);
	if (timer_now() >= scanner->next_sweep_usec) {
		scanner->sweep = sweep_new(scanner->context);
		scanner->next_sweep_usec = timer_now() + g_hash_table_size(scanner->cache.known) *
								 SWEEP_PAUSE_PER_FILE_USEC;
	}
	metrics_set(scanner->context->metrics, METRIC_LAST_SCAN, NULL, (double)time(NULL));
	scanner->next_scan_usec =
		MIN(scanner->next_scan_usec, timer_now() + scanner->context->settings->rescan_usec);
}

/* False if there is nothing more to do until the next scan. */
static bool step(struct scanner *scanner)
{
	unsigned done = 0;

	while (done < TURN_LIMIT && scan_one(scanner))
		done++;
	if (done == TURN_LIMIT)
		return true;

	if (scanner->scanning)
		end_scan(scanner);
	else if (scanner->sweep && !sweep_step(scanner->sweep, &scanner->cache))
		g_clear_pointer(&scanner->sweep, sweep_free);
	else if (!scanner->sweep && scanner->next_scan_usec <= timer_now())
		begin_scan(scanner);
	return scanner->scanning || scanner->sweep;
}

static int on_step(sd_event_source *timer, G_GNUC_UNUSED uint64_t usec, void *data)
{
	struct scanner *scanner = data;
	const bool busy = step(scanner);

	timer_set(timer, busy ? timer_now() : scanner->next_scan_usec);
	return 0;
}

void scanner_rescan(struct scanner *scanner)
{
	scanner->next_scan_usec = timer_now();
	timer_set(scanner->timer, timer_now());
}

static void scan_folder(struct scanner *scanner, const char *folder)
{
	/* One folder often raises several events in a row. */
	if (g_strcmp0(g_queue_peek_head(&scanner->folders), folder) != 0)
		g_queue_push_head(&scanner->folders, g_strdup(folder));
	timer_set(scanner->timer, timer_now());
}

static void on_hint(void *data, const char *hinted_path, enum hint hint)
{
	struct scanner *scanner = data;
	const struct settings *settings = scanner->context->settings;
	struct fingerprint file = { 0 };
	AUTO_SPOOL_ITEM(item);

	if (!hinted_path) {
		scanner_rescan(scanner);
		return;
	}
	if (intake_ignores(strrchr(hinted_path, '/') + 1) || is_our_own(settings, hinted_path))
		return;

	g_autofree char *enclosing = intake_enclosing_recording(settings, hinted_path);
	if (spool_item_open(settings, enclosing ? enclosing : hinted_path, &item) < 0 ||
	    fingerprint_take(item.folder_fd, item.name, &file) < 0)
		return;

	if (file.kind == FILE_FOLDER)
		scan_folder(scanner, item.path);
	else /* One part that is renamed into place does not make the recording whole. */
		(void)intake_offer(scanner->context, &item, enclosing ? HINT_CREATED : hint);
}

void scanner_check_spools(struct scanner *scanner)
{
	const GPtrArray *spools = scanner->context->settings->spools;

	FOR_EACH_POINTER (const struct spool_settings, spool, spools) {
		AUTO_FD fd = spool_open_folder(spool, spool->path);

		metrics_set(scanner->context->metrics, METRIC_SPOOL_UP, spool->path, fd >= 0);
		if (fd < 0) {
			note_unreadable(scanner, spool->path, g_strerror(-fd));
			continue;
		}
		note_readable(scanner, spool->path);
		if (watcher_add(scanner->watcher, spool->path, true))
			scanner_rescan(scanner);
	}
}

static void abandon_scan(struct scanner *scanner)
{
	close_folder(scanner);
	g_queue_clear_full(&scanner->folders, g_free);
	g_clear_pointer(&scanner->sweep, sweep_free);
	scanner->scanning = false;
}

void scanner_reset(struct scanner *scanner)
{
	abandon_scan(scanner);
	scan_cache_done(&scanner->cache);
	scan_cache_init(&scanner->cache);
	scanner->next_sweep_usec = 0;
	scanner_rescan(scanner);
}

void scanner_leave(struct scanner *scanner, const char *spool)
{
	watcher_remove(scanner->watcher, spool);
}

int scanner_new(struct context *context, struct scanner **ret)
{
	struct scanner *scanner = g_new0(struct scanner, 1);

	scanner->context = context;
	scanner->unreadable = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	scan_cache_init(&scanner->cache);
	scanner->watcher = watcher_new(context->event, on_hint, scanner);

	const int r = timer_new(context->event, on_step, scanner, &scanner->timer);
	if (r < 0) {
		scanner_free(scanner);
		return r;
	}
	scanner_rescan(scanner);
	*ret = scanner;
	return 0;
}

void scanner_free(struct scanner *scanner)
{
	if (!scanner)
		return;
	abandon_scan(scanner);
	watcher_free(scanner->watcher);
	sd_event_source_disable_unref(scanner->timer);
	scan_cache_done(&scanner->cache);
	g_hash_table_unref(scanner->unreadable);
	g_free(scanner);
}
