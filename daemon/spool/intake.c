#include "spool/intake.h"

#include <string.h>

#include "output/log.h"
#include "spool/filing.h"
#include "spool/sorter.h"
#include "spool/timer.h"
#include "worker/input.h"

int sighting_take(const struct place *place, struct sighting *ret)
{
	const int r = fingerprint_take(place->folder_fd, place->name, &ret->file);

	if (r < 0)
		return r;
	ret->archive = fingerprint_archive(place->folder_fd, place->name);
	ret->version = ret->file.stamp ^ ret->archive.stamp;
	return 0;
}

void sighting_notice(const struct sighting *sighting, struct queue *queue, const char *path,
		     enum hint hint)
{
	queue_notice(queue, path, sighting->version,
		     sighting->file.size_bytes + sighting->archive.size_bytes, hint, timer_now());
}

bool intake_ignores(const char *name)
{
	return name[0] == '.' || g_str_has_suffix(name, SORTER_FINDINGS_SUFFIX);
}

static bool is_directory_recording(const struct settings *settings, const char *path)
{
	AUTO_PLACE(place);

	return place_open(settings, path, &place) == 0 &&
	       input_is_directory_recording(place.folder_fd, place.name);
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

static int follow_rename(struct context *context, const struct place *place, struct row *row)
{
	g_autofree char *old_path = row->path;

	row->path = g_strdup(place->path);
	row->missing_usec = 0;
	if (!sorter_is_sorted(place->spool, place->path) ||
	    place_find_spool(context->settings, row->origin) != place->spool) {
		g_free(row->origin);
		row->origin = sorter_origin(place->spool, place->path);
	}
	return ledger_put(context->ledger, old_path, row);
}

int intake_find_row(struct context *context, const struct place *place, uint64_t stamp,
		    struct row **ret)
{
	g_autoptr(GPtrArray) rows = NULL;
	AUTO(row) row = NULL;

	int r = ledger_find(context->ledger, stamp, &rows);
	if (r < 0)
		return r;

	for (unsigned i = 0; !row && i < rows->len; i++) {
		if (strcmp(((struct row *)rows->pdata[i])->path, place->path) == 0)
			row = g_ptr_array_steal_index(rows, i);
	}
	if (row && row->missing_usec > 0) {
		row->missing_usec = 0;
		r = ledger_put(context->ledger, NULL, row);
	}

	/* Where the other name is still there, this is a hard link and gets a verdict of its own.
	 */
	for (unsigned i = 0; !row && i < rows->len; i++) {
		if (fingerprint_is_gone(context->settings, ((struct row *)rows->pdata[i])->path,
					stamp)) {
			row = g_ptr_array_steal_index(rows, i);
			r = follow_rename(context, place, row);
		}
	}
	if (r == 0)
		*ret = g_steal_pointer(&row);
	return r;
}

static bool can_open(const struct place *place)
{
	AUTO(input) input = NULL;
	g_autofree char *error = NULL;

	return input_open(place->folder_fd, place->name, INPUT_FOUND, &input, &error) == 0;
}

bool intake_needs_verdict(const struct place *place, const struct sighting *sighting,
			  const struct row *row)
{
	if (!row)
		return true;
	if (row->state == ROW_STRAY)
		return false;
	if (row->state == ROW_UNREADABLE)
		return can_open(place);
	if (row->state != ROW_JUDGED)
		return true;

	/* A new archive may hold the binaries that were missing. Losing one changes nothing. */
	if (sighting->archive.suffix && sighting->archive.stamp != row->archive_stamp)
		return true;

	/* Sorting has been turned on since, or somebody moved the file back. */
	return place->spool->sort && !row->unsorted && !sorter_is_sorted(place->spool, place->path);
}

/* `by_archive` says that the hint is about the file's archive. */
static bool offer_file(struct context *context, const struct place *place,
		       const struct sighting *sighting, enum hint hint, bool by_archive)
{
	AUTO(row) row = NULL;

	if (intake_find_row(context, place, sighting->file.stamp, &row) < 0 ||
	    intake_needs_verdict(place, sighting, row)) {
		/* That the archive is whole says nothing of a recording that is still to be judged.
		 */
		if (by_archive && hint == HINT_RENAMED && !(row && row->state == ROW_JUDGED))
			hint = HINT_WRITTEN;
		sighting_notice(sighting, context->queue, place->path, hint);
		return false;
	}
	if (row->unsorted && place->spool->sort) {
		/* Only on a scan: a failed move raises events, which must not lead to another. */
		if (hint == HINT_SEEN && !ledger_fault(context->ledger))
			filing_retry_sorting(context->filing, place, row);
		return false;
	}
	return row->state != ROW_UNREADABLE;
}

/* The longest that fits, since one suffix may end another. */
static const char *archive_suffix(const char *name)
{
	const char *found = "";

	for (const char *const *suffix = input_archive_suffixes; *suffix; suffix++) {
		if (g_str_has_suffix(name, *suffix) && strlen(*suffix) > strlen(found))
			found = *suffix;
	}
	return found;
}

static char *recording_path_of(const struct place *archive)
{
	return g_strndup(archive->path,
			 strlen(archive->path) - strlen(archive_suffix(archive->name)));
}

/* The sorted recording that last arrived under this archive's name, if it came without one. */
static struct row *find_sorted_owner(struct context *context, const struct place *archive)
{
	g_autofree char *path = recording_path_of(archive);
	g_autofree char *origin = sorter_origin(archive->spool, path);
	AUTO(row) row = NULL;

	if (!archive->spool->sort || ledger_find_arrival(context->ledger, origin, &row) < 0 || !row)
		return NULL;
	if (row->archive_stamp != 0 || !sorter_is_sorted(archive->spool, row->path) ||
	    fingerprint_is_gone(context->settings, row->path, row->stamp))
		return NULL;

	/* An archive is alone in a verdict folder if a crash came between the two moves. */
	if (sorter_is_sorted(archive->spool, archive->path) && row->complete)
		return NULL;
	return g_steal_pointer(&row);
}

static struct place place_beside(const struct place *place, const char *path)
{
	return (struct place){ place->spool, path, strrchr(path, '/') + 1, place->folder_fd };
}

static bool offer_archive(struct context *context, const struct place *archive,
			  const struct sighting *sighting, enum hint hint)
{
	g_autofree char *path = recording_path_of(archive);
	const struct place recording = place_beside(archive, path);
	struct sighting beside = { 0 };

	if (sighting_take(&recording, &beside) == 0)
		return beside.file.kind == FILE_FOLDER ||
		       offer_file(context, &recording, &beside, hint, true);

	AUTO(row) owner = find_sorted_owner(context, archive);
	if (owner)
		sighting_notice(sighting, context->queue, archive->path, hint);
	return false;
}

void intake_reunite_archive(struct context *context, const struct place *archive)
{
	g_autofree char *path = recording_path_of(archive);
	const struct place beside = place_beside(archive, path);
	struct fingerprint newcomer;
	AUTO_PLACE(recording);

	/* It came ahead of the next recording of that name, and not after the last. */
	if (fingerprint_take(beside.folder_fd, beside.name, &newcomer) == 0)
		return;

	AUTO(row) owner = find_sorted_owner(context, archive);
	if (!owner || place_open(context->settings, owner->path, &recording) < 0)
		return;

	const int r = sorter_move_archive(archive, archive_suffix(archive->name), &recording);
	if (r < 0)
		log_line("%s: cannot move it beside %s: %s", archive->path, owner->path,
			 g_strerror(-r));
	else
		(void)intake_offer(context, &recording, HINT_RENAMED);
}

bool intake_offer(struct context *context, const struct place *place, enum hint hint)
{
	struct sighting sighting = { 0 };

	if (sighting_take(place, &sighting) < 0 || sighting.file.kind == FILE_FOLDER)
		return false;
	if (sighting.file.kind == FILE_REGULAR && input_is_archive_name(place->name))
		return offer_archive(context, place, &sighting, hint);
	return offer_file(context, place, &sighting, hint, false);
}
