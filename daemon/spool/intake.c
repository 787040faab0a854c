#include "spool/intake.h"

#include <string.h>

#include "binary/image_roots.h"
#include "input/input.h"
#include "spool/archives.h"
#include "spool/sorter.h"
#include "spool/timer.h"
#include "spool/verdict_store.h"

int input_fingerprint_take(const struct spool_item *item, struct input_fingerprint *ret)
{
	const int r = fingerprint_take(item->folder_fd, item->name, &ret->file);

	if (r < 0)
		return r;
	ret->archive = fingerprint_archive(item->folder_fd, item->name);
	ret->version = ret->file.stamp ^ ret->archive.stamp;
	return 0;
}

bool intake_is_archive(const struct spool_item *item, const struct input_fingerprint *fingerprint)
{
	return fingerprint->file.kind == FILE_REGULAR && input_archive_suffix(item->name);
}

void intake_enqueue(const struct input_fingerprint *fingerprint, struct queue *queue,
		    const char *path, enum hint hint)
{
	queue_notice(queue, path, fingerprint->version,
		     fingerprint->file.size_bytes + fingerprint->archive.size_bytes, hint,
		     timer_now());
}

bool intake_ignores(const char *name)
{
	return name[0] == '.' || g_str_has_suffix(name, INPUT_FINDINGS_SUFFIX) ||
	       input_is_perf_map_name(name) || g_str_equal(name, MANIFEST_NAME);
}

static bool is_directory_recording(const struct settings *settings, const char *path)
{
	AUTO_SPOOL_ITEM(item);

	return spool_item_open(settings, path, &item) == 0 &&
	       input_is_directory_recording(item.folder_fd, item.name);
}

char *intake_enclosing_recording(const struct settings *settings, const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *folder_name = g_path_get_basename(folder);
	const char *name = strrchr(path, '/') + 1;

	if (g_str_has_prefix(folder_name, "kcore_dir"))
		return intake_enclosing_recording(settings, folder);
	if (!g_str_has_prefix(name, "data") && !g_str_has_prefix(name, "kcore_dir"))
		return NULL;
	return is_directory_recording(settings, folder) ? g_steal_pointer(&folder) : NULL;
}

static int follow_rename(struct context *context, const struct spool_item *item, struct row *row)
{
	g_autofree char *old_path = row->path;

	row->path = g_strdup(item->path);
	row->missing_usec = 0;
	if (!sorter_is_sorted(item->spool, item->path) ||
	    spool_containing(context->settings, row->origin) != item->spool) {
		g_free(row->origin);
		row->origin = sorter_origin(item->spool, item->path);
	}
	return ledger_put(context->ledger, old_path, row);
}

int intake_find_row(struct context *context, const struct spool_item *item, uint64_t stamp,
		    struct row **ret)
{
	g_autoptr(GPtrArray) rows = NULL;
	AUTO(row) row = NULL;

	int r = ledger_find(context->ledger, stamp, item->path, &rows);
	if (r < 0)
		return r;

	for (unsigned i = 0; !row && i < rows->len; i++) {
		if (strcmp(((struct row *)rows->pdata[i])->path, item->path) == 0)
			row = g_ptr_array_steal_index(rows, i);
	}
	if (row && row->missing_usec > 0) {
		row->missing_usec = 0;
		r = ledger_put(context->ledger, NULL, row);
	}

	/* If the other name is still there, this is a hard link and gets its own verdict. */
	for (unsigned i = 0; !row && i < rows->len; i++) {
		if (fingerprint_is_gone(context->settings, ((struct row *)rows->pdata[i])->path,
					stamp)) {
			row = g_ptr_array_steal_index(rows, i);
			r = follow_rename(context, item, row);
		}
	}
	if (r == 0)
		*ret = g_steal_pointer(&row);
	return r;
}

struct row *intake_new_row(const struct spool_item *item, uint64_t stamp, enum row_state state)
{
	g_autofree char *origin = sorter_origin(item->spool, item->path);

	return row_copy(&(struct row){ stamp, (char *)item->path, origin, .state = state });
}

static bool can_open(const struct spool_item *item)
{
	AUTO(input) input = NULL;
	g_autofree char *error = NULL;

	return input_open(item->folder_fd, item->name, INPUT_FOUND, &input, &error) == 0;
}

bool intake_needs_verdict(const struct spool_item *item,
			  const struct input_fingerprint *fingerprint, const struct row *row)
{
	if (!row)
		return true;
	if (row->state == ROW_STRAY)
		return false;
	if (row->state == ROW_UNREADABLE)
		return can_open(item);
	if (row->state != ROW_JUDGED)
		return true;

	/* A new archive may hold the missing binaries. One that was removed changes nothing. */
	if (fingerprint->archive.stamp && fingerprint->archive.stamp != row->archive_stamp)
		return true;

	/* Sorting has been turned on since, or somebody moved the file back. */
	return item->spool->sort && !row->pending_entries &&
	       !sorter_is_sorted(item->spool, item->path);
}

/* `by_archive` says that the hint is about the file's archive. */
static bool offer_file(struct context *context, const struct spool_item *item,
		       const struct input_fingerprint *fingerprint, enum hint hint, bool by_archive)
{
	AUTO(row) row = NULL;

	if (intake_find_row(context, item, fingerprint->file.stamp, &row) < 0 ||
	    intake_needs_verdict(item, fingerprint, row)) {
		/* That the archive was renamed into place does not make the recording whole. */
		if (by_archive && hint == HINT_RENAMED && !(row && row->state == ROW_JUDGED))
			hint = HINT_WRITTEN;
		intake_enqueue(fingerprint, context->queue, item->path, hint);
		return false;
	}
	if (row->pending_entries && item->spool->sort) {
		/* Only scans retry, because a failed move raises events and would loop. */
		if (hint == HINT_SEEN && !ledger_fault(context->ledger))
			verdict_store_retry_sorting(context, item, row);
		return false;
	}
	return row->state != ROW_UNREADABLE;
}

bool intake_offer_for_listing(struct context *context, const struct spool_item *archive,
			      enum hint hint)
{
	struct input_fingerprint fingerprint = { 0 };

	if (input_fingerprint_take(archive, &fingerprint) < 0)
		return false;
	if (archives_is_listed(context, archive, fingerprint.file.stamp))
		return true;
	intake_enqueue(&fingerprint, context->queue, archive->path, hint);
	return false;
}

/* Its own recording comes first, since that may move it. */
static bool offer_archive(struct context *context, const struct spool_item *archive, enum hint hint)
{
	g_autofree char *path = archives_find_neighbour(archive);

	if (path) {
		const struct spool_item recording = spool_item_beside(archive, path);
		struct input_fingerprint beside = { 0 };

		if (input_fingerprint_take(&recording, &beside) < 0 ||
		    (beside.file.kind != FILE_FOLDER &&
		     !offer_file(context, &recording, &beside, hint, true)))
			return false;
	}
	return intake_offer_for_listing(context, archive, hint);
}

bool intake_offer(struct context *context, const struct spool_item *item, enum hint hint)
{
	struct input_fingerprint fingerprint = { 0 };

	if (input_fingerprint_take(item, &fingerprint) < 0 || fingerprint.file.kind == FILE_FOLDER)
		return false;
	if (intake_is_archive(item, &fingerprint))
		return offer_archive(context, item, hint);
	return offer_file(context, item, &fingerprint, hint, false);
}
