#include "spool/intake.h"

#include <string.h>

#include "base/log.h"
#include "input/input.h"
#include "spool/filing.h"
#include "spool/sorter.h"
#include "spool/timer.h"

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
	return name[0] == '.' || g_str_has_suffix(name, INPUT_FINDINGS_SUFFIX);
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

	int r = ledger_find(context->ledger, stamp, place->path, &rows);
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

	/* If the other name is still there, this is a hard link and gets its own verdict. */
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
	if (sighting->archive.exists && sighting->archive.stamp != row->archive_stamp)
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
		/* A whole archive says nothing of a recording that is still to be judged. */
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

/* Where the archive's recording could be. */
static GStrv recording_paths_of(const struct place *archive)
{
	const size_t length = strlen(archive->path) - strlen(input_archive_suffix(archive->name));
	GPtrArray *paths = g_ptr_array_new();

	for (const char *const *suffix = input_compression_suffixes; *suffix; suffix++)
		g_ptr_array_add(paths,
				g_strdup_printf("%.*s%s", (int)length, archive->path, *suffix));
	g_ptr_array_add(paths, NULL);
	return (GStrv)g_ptr_array_free(paths, FALSE);
}

static struct place place_beside(const struct place *place, const char *path)
{
	return (struct place){ place->spool, path, strrchr(path, '/') + 1, place->folder_fd };
}

/* The path of the archive's recording if that lies beside it, to be freed; or NULL. */
static char *find_owner_beside(const struct place *archive, struct sighting *ret)
{
	g_auto(GStrv) paths = recording_paths_of(archive);

	for (char **path = paths; *path; path++) {
		const struct place recording = place_beside(archive, *path);

		if (sighting_take(&recording, ret) == 0)
			return g_strdup(*path);
	}
	return NULL;
}

/* The sorted recording that last arrived under this archive's name, if it came without one. */
static struct row *find_sorted_owner(struct context *context, const struct place *archive)
{
	g_auto(GStrv) paths = recording_paths_of(archive);
	AUTO(row) row = NULL;

	for (char **path = paths; archive->spool->sort && *path && !row; path++) {
		g_autofree char *origin = sorter_origin(archive->spool, *path);

		(void)ledger_find_arrival(context->ledger, origin, &row);
	}
	if (!row || row->archive_stamp != 0 || !sorter_is_sorted(archive->spool, row->path) ||
	    fingerprint_is_gone(context->settings, row->path, row->stamp))
		return NULL;

	/* An archive is alone in a verdict folder if a crash came between the two moves. */
	if (sorter_is_sorted(archive->spool, archive->path) && row->complete)
		return NULL;
	return g_steal_pointer(&row);
}

static bool offer_archive(struct context *context, const struct place *archive,
			  const struct sighting *sighting, enum hint hint)
{
	struct sighting beside = { 0 };
	g_autofree char *path = find_owner_beside(archive, &beside);

	if (path) {
		const struct place recording = place_beside(archive, path);

		return beside.file.kind == FILE_FOLDER ||
		       offer_file(context, &recording, &beside, hint, true);
	}

	AUTO(row) owner = find_sorted_owner(context, archive);
	if (owner)
		sighting_notice(sighting, context->queue, archive->path, hint);
	return false;
}

void intake_reunite_archive(struct context *context, const struct place *archive)
{
	g_autofree char *newcomer = find_owner_beside(archive, &(struct sighting){ 0 });
	AUTO_PLACE(recording);

	/* It came ahead of the next recording of that name, and not after the last. */
	if (newcomer)
		return;

	AUTO(row) owner = find_sorted_owner(context, archive);
	if (!owner || place_open(context->settings, owner->path, &recording) < 0)
		return;

	const int r = sorter_move_archive(archive, &recording);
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
