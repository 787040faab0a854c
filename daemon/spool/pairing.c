#include "spool/pairing.h"

#include <fcntl.h>
#include <string.h>

#include "base/log.h"
#include "input/reopen.h"
#include "spool/intake.h"
#include "spool/sorter.h"
#include "worker/check_task.h"

struct pairing {
	struct context *context;
	struct settings *settings;
	char *archive_path;
	uint64_t archive_stamp;
	struct row *candidate;
	struct check_task *task;
	pairing_ended_fn *ended;
	void *owner;
};

/* The paths that the archive's recording could have. */
static GStrv recording_paths_of(const struct spool_item *archive)
{
	const size_t length = strlen(archive->path) - strlen(input_archive_suffix(archive->name));
	GPtrArray *paths = g_ptr_array_new();

	for (const char *const *suffix = input_compression_suffixes; *suffix; suffix++)
		g_ptr_array_add(paths,
				g_strdup_printf("%.*s%s", (int)length, archive->path, *suffix));
	g_ptr_array_add(paths, NULL);
	return (GStrv)g_ptr_array_free(paths, FALSE);
}

char *pairing_find_neighbour(const struct spool_item *archive)
{
	g_auto(GStrv) paths = recording_paths_of(archive);
	struct stat status;

	for (char **path = paths; *path; path++)
		if (fstatat(archive->folder_fd, strrchr(*path, '/') + 1, &status,
			    AT_SYMLINK_NOFOLLOW) == 0)
			return g_strdup(*path);
	return NULL;
}

/* 0 if the file is gone. */
static uint64_t stamp_of(const struct spool_item *item)
{
	struct fingerprint fingerprint = { 0 };

	return fingerprint_take(item->folder_fd, item->name, &fingerprint) < 0 ? 0
									       : fingerprint.stamp;
}

/* NULL if the ledger has no row for this version of the file under this name. */
static struct row *row_of(struct context *context, const struct spool_item *item)
{
	g_autoptr(GPtrArray) rows = NULL;

	if (ledger_find(context->ledger, stamp_of(item), item->path, &rows) < 0 || rows->len == 0 ||
	    !g_str_equal(((struct row *)rows->pdata[0])->path, item->path))
		return NULL;
	return g_ptr_array_steal_index(rows, 0);
}

/* The path of the archive beside the recording at `path`, to be freed; or NULL. */
static char *find_archive_of(const struct settings *settings, const char *path)
{
	AUTO_SPOOL_ITEM(recording);

	if (spool_item_open(settings, path, &recording) < 0)
		return NULL;

	g_autofree char *name = input_find_archive(recording.folder_fd, recording.name);
	g_autofree char *folder = g_path_get_dirname(path);

	return name ? g_build_filename(folder, name, NULL) : NULL;
}

static struct row *last_arrival_named_like(struct context *context,
					   const struct spool_item *archive)
{
	g_auto(GStrv) paths = recording_paths_of(archive);
	AUTO(row) last = NULL;

	for (char **path = paths; *path; path++) {
		g_autofree char *origin = sorter_origin(archive->spool, *path);
		AUTO(row) row = NULL;

		(void)ledger_find_arrival(context->ledger, origin, INT64_MAX, &row);
		if (row && (!last || row->arrived_usec > last->arrived_usec)) {
			row_free(last);
			last = g_steal_pointer(&row);
		}
	}
	return g_steal_pointer(&last);
}

static int64_t modified_usec(const struct settings *settings, const char *path)
{
	AUTO_SPOOL_ITEM(item);
	struct stat status;

	if (spool_item_open(settings, path, &item) < 0 ||
	    fstatat(item.folder_fd, item.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;

	/* A sender can set any time, and differences must not overflow. */
	return CLAMP(status.st_mtim.tv_sec, 0, (int64_t)1 << 40) * G_USEC_PER_SEC +
	       status.st_mtim.tv_nsec / 1000;
}

/* Whether the file at `path` was written closer in time to the one at `near` than to `far`. */
static bool is_nearer(const struct settings *settings, const char *path, const char *near,
		      const char *far)
{
	const int64_t usec = modified_usec(settings, path);
	const int64_t near_usec = modified_usec(settings, near) - usec;
	const int64_t far_usec = modified_usec(settings, far) - usec;

	return ABS(near_usec) < ABS(far_usec);
}

/* A later recording that arrived under the same name, if the archive was written nearer to it. */
static struct row *find_nearer_recording(struct context *context, const struct spool_item *archive,
					 const char *neighbour_path)
{
	const struct spool_item neighbour = spool_item_beside(archive, neighbour_path);
	AUTO(row) holder = row_of(context, &neighbour);
	AUTO(row) last = NULL;

	if (!holder || ledger_find_arrival(context->ledger, holder->origin, INT64_MAX, &last) < 0 ||
	    !last || !is_nearer(context->settings, archive->path, last->path, holder->path))
		return NULL;
	return g_steal_pointer(&last);
}

/* A recording may have taken along an archive that was left over from the one before it. */
static bool would_take(const struct context *context, const struct row *recording,
		       const struct spool_item *archive)
{
	if (!recording || !sorter_is_sorted(archive->spool, recording->path) ||
	    fingerprint_is_gone(context->settings, recording->path, recording->stamp))
		return false;

	g_autofree char *present = find_archive_of(context->settings, recording->path);

	if (!present)
		return recording->archive_stamp == 0;
	return is_nearer(context->settings, recording->path, archive->path, present);
}

struct row *pairing_find_candidate(struct context *context, const struct spool_item *archive)
{
	g_autofree char *neighbour = pairing_find_neighbour(archive);
	AUTO(row) candidate = NULL;

	if (!archive->spool->sort ||
	    (neighbour && !sorter_is_sorted(archive->spool, archive->path)))
		return NULL;

	candidate = neighbour ? find_nearer_recording(context, archive, neighbour)
			      : last_arrival_named_like(context, archive);
	if (!would_take(context, candidate, archive))
		return NULL;

	AUTO(row) refusal = row_of(context, archive);

	if (refusal && refusal->archive_stamp == candidate->stamp)
		return NULL;
	return g_steal_pointer(&candidate);
}

void pairing_review_previous(struct context *context, const struct row *sorted)
{
	AUTO(row) previous = NULL;

	(void)ledger_find_arrival(context->ledger, sorted->origin, sorted->arrived_usec, &previous);

	g_autofree char *path =
		previous ? find_archive_of(context->settings, previous->path) : NULL;
	struct input_fingerprint fingerprint = { 0 };
	AUTO_SPOOL_ITEM(archive);

	if (path && spool_item_open(context->settings, path, &archive) == 0 &&
	    input_fingerprint_take(&archive, &fingerprint) == 0)
		intake_enqueue(&fingerprint, context->queue, path, HINT_RENAMED);
}

/* The row keeps each scan from unpacking the archive again. */
static void note_refusal(const struct pairing *pairing, const struct spool_item *archive)
{
	const struct row refusal = { .stamp = pairing->archive_stamp,
				     .path = pairing->archive_path,
				     .origin = pairing->archive_path,
				     .state = ROW_STRAY,
				     .archive_stamp = pairing->candidate->stamp };

	if (ledger_put(pairing->context->ledger, NULL, &refusal) == 0 &&
	    !sorter_is_sorted(archive->spool, archive->path))
		log_news(
			"%s: its build-ids are not those of %s, so it waits for the next recording",
			archive->path, pairing->candidate->path);
}

static void move_to_candidate(const struct pairing *pairing, const struct spool_item *archive)
{
	AUTO_SPOOL_ITEM(recording);
	const int r =
		spool_item_open(pairing->context->settings, pairing->candidate->path, &recording)
			?: sorter_move_archive(archive, &recording);

	if (r < 0)
		log_line("%s: cannot move it beside %s: %s", archive->path,
			 pairing->candidate->path, g_strerror(-r));
	else
		(void)intake_offer(pairing->context, &recording, HINT_RENAMED);
}

static void on_compared(void *data, const struct check_task_report *report)
{
	const struct pairing *pairing = data;
	AUTO(row) candidate = NULL;
	AUTO_SPOOL_ITEM(archive);

	if (spool_item_open(pairing->context->settings, pairing->archive_path, &archive) == 0 &&
	    stamp_of(&archive) == pairing->archive_stamp)
		candidate = pairing_find_candidate(pairing->context, &archive);

	const bool changed = !candidate || candidate->stamp != pairing->candidate->stamp ||
			     !g_str_equal(candidate->path, pairing->candidate->path);

	if (!changed && report->result->archive_fits)
		move_to_candidate(pairing, &archive);
	else if (!changed && !report->result->transient)
		note_refusal(pairing, &archive);
	pairing->ended(pairing->owner, changed);
}

void pairing_free(struct pairing *pairing)
{
	if (!pairing)
		return;
	check_task_free(pairing->task);
	row_free(pairing->candidate);
	g_free(pairing->archive_path);
	settings_free(pairing->settings);
	g_free(pairing);
}
DEFINE_AUTO(pairing)

/* After an error, the next scan brings the archive up again. */
struct pairing *pairing_start(struct context *context, const struct spool_item *archive,
			      pairing_ended_fn *ended, void *owner)
{
	AUTO(pairing) pairing = g_new(struct pairing, 1);
	AUTO(input) input = NULL;
	AUTO_SPOOL_ITEM(recording);
	g_autofree char *error = NULL;

	*pairing = (struct pairing){ .context = context,
				     .settings = settings_ref(context->settings),
				     .archive_path = g_strdup(archive->path),
				     .archive_stamp = stamp_of(archive),
				     .candidate = pairing_find_candidate(context, archive),
				     .ended = ended,
				     .owner = owner };
	if (!pairing->candidate ||
	    spool_item_open(context->settings, pairing->candidate->path, &recording) < 0 ||
	    input_open(recording.folder_fd, recording.name, INPUT_FOUND, &input, &error) < 0)
		return NULL;

	fd_close(&input->files.archive_fd);
	input->files.archive_fd = open_regular(archive->folder_fd, archive->name, O_NOFOLLOW);

	const struct check_task_request request = { .sandbox = context->sandbox,
						    .openers = context->openers,
						    .limits = pairing->settings->limits,
						    .policy = archive->spool->policy,
						    .input = input,
						    .match_archive = true,
						    .done = on_compared,
						    .context = pairing };

	if (input->files.archive_fd < 0 ||
	    check_task_start(context->event, &request, &pairing->task, &error) < 0)
		return NULL;
	return g_steal_pointer(&pairing);
}
