#include "spool/archives.h"

#include <fcntl.h>
#include <string.h>

#include "base/each.h"
#include "spool/intake.h"
#include "spool/status_folder.h"

struct borrower {
	const struct spool_settings *spool;
	struct reader_rights rights;
};

/* The paths that the archive's own recording could have. */
static GStrv recording_paths_of(const char *archive_path)
{
	const size_t length =
		strlen(archive_path) - strlen(input_archive_suffix(archive_path) ?: "");
	GStrv paths = g_new0(char *, g_strv_length((char **)input_compression_suffixes) + 1);

	for (size_t i = 0; input_compression_suffixes[i]; i++)
		paths[i] = g_strdup_printf("%.*s%s", (int)length, archive_path,
					   input_compression_suffixes[i]);
	return paths;
}

char *archives_find_neighbour(const struct spool_item *archive)
{
	g_auto(GStrv) paths = recording_paths_of(archive->path);

	for (char **path = paths; *path; path++)
		if (folder_has(archive->folder_fd, strrchr(*path, '/') + 1))
			return g_strdup(*path);
	return NULL;
}

bool archives_is_listed(struct context *context, const struct spool_item *archive, uint64_t stamp)
{
	AUTO(row) row = NULL;

	if (!ledger_has_archive(context->ledger, stamp) ||
	    intake_find_row(context, archive, stamp, &row) < 0)
		return false;
	if (row)
		return true;

	/* It is a further hard link. */
	row = intake_new_row(archive, stamp, ROW_STRAY);
	return ledger_put(context->ledger, NULL, row) == 0;
}

/* Fails unless it is still that version, and the recording may be judged with it. */
static int open_for(const struct borrower *borrower, const struct row *archive)
{
	AUTO_FD fd = spool_open_as(&borrower->rights, borrower->spool, archive->path, 0);

	return fingerprint_stamp_of(fd) == archive->stamp ? fd_move(&fd) : -ENOENT;
}

/* The newest archive with the build that the recording may use, other than `except_stamp`. */
static int open_holder(struct context *context, const struct borrower *borrower,
		       const char *build_id, uint64_t except_stamp, struct row **ret)
{
	g_autoptr(GPtrArray) holders = NULL;

	if (ledger_find_archives(context->ledger, build_id, &holders) < 0)
		return -EIO;

	FOR_EACH_POINTER (const struct row, holder, holders) {
		const int fd = holder->stamp == except_stamp ? -ENOENT : open_for(borrower, holder);

		if (fd >= 0) {
			*ret = row_copy(holder);
			return fd;
		}
	}
	return -ENOENT;
}

/* Every archive of a host has its kallsyms, and a second copy of a build would change nothing. */
static void judge_again_if_helped(struct context *context, const struct row *archive,
				  const struct row *lacking, const char *build_id)
{
	AUTO_SPOOL_ITEM(recording);
	AUTO(row) other = NULL;
	struct stat status;

	if (lacking->archive_stamp == archive->stamp ||
	    spool_item_open(context->settings, lacking->path, &recording) < 0 ||
	    fstatat(recording.folder_fd, recording.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return;

	const struct borrower borrower = { recording.spool, reader_rights_of_owner(&status) };
	AUTO_FD other_fd = open_holder(context, &borrower, build_id, archive->stamp, &other);
	AUTO_FD fd = other_fd < 0 ? open_for(&borrower, archive) : -1;
	struct row queued = *lacking;

	queued.state = ROW_RECHECK;
	queued.starts = queued.crashes = 0;
	if (fd >= 0 && ledger_put(context->ledger, NULL, &queued) == 0)
		(void)intake_offer(context, &recording, HINT_SEEN);
}

void archives_note_builds(struct context *context, const struct row *archive, const char *builds)
{
	g_autoptr(GPtrArray) build_ids = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) lacking = NULL;

	if (fingerprint_is_gone(context->settings, archive->path, archive->stamp) ||
	    ledger_put_archive(context->ledger, archive, builds) < 0 ||
	    ledger_find_lacking(context->ledger, archive->stamp, build_ids, &lacking) < 0)
		return;
	for (unsigned i = 0; i < lacking->len; i++)
		judge_again_if_helped(context, archive, lacking->pdata[i], build_ids->pdata[i]);
}

void archive_loans_init(struct archive_loans *loans)
{
	*loans = (struct archive_loans){ rows_new(), g_array_new(false, false, sizeof(int)) };
	g_array_set_clear_func(loans->fds, (GDestroyNotify)fd_close);
}

void archive_loans_done(struct archive_loans *loans)
{
	g_ptr_array_unref(loans->rows);
	g_array_unref(loans->fds);
}

static bool is_lent(const struct archive_loans *loans, uint64_t stamp)
{
	FOR_EACH_POINTER (const struct row, archive, loans->rows)
		if (archive->stamp == stamp)
			return true;
	return false;
}

bool archive_loans_extend(struct archive_loans *loans, struct context *context,
			  const struct spool_settings *spool, const struct input *input,
			  const struct result *result)
{
	const struct borrower borrower = { spool, input->rights };
	const uint64_t own_stamp = fingerprint_stamp_of(input->files.archive_fd);
	const unsigned before = loans->rows->len;

	FOR_EACH_POINTER (const struct image_share, image, result->images) {
		AUTO(row) holder = NULL;

		if (image->found || !image->build_id)
			continue;

		AUTO_FD fd = open_holder(context, &borrower, image->build_id, own_stamp, &holder);

		if (fd < 0 || is_lent(loans, holder->stamp))
			continue;
		g_ptr_array_add(loans->rows, g_steal_pointer(&holder));
		g_array_append_vals(loans->fds, &(int){ fd_move(&fd) }, 1);
	}
	return loans->rows->len > before;
}

/* Only within one folder, as a file that leaves its own may become readable to more people. */
uint64_t archive_loans_choose(const struct archive_loans *loans, const struct settings *settings,
			      const struct row *recording, struct lent_archive *ret)
{
	g_autofree char *folder = g_path_get_dirname(recording->origin);

	for (unsigned i = 0; i < loans->rows->len; i++) {
		const struct row *archive = loans->rows->pdata[i];
		g_autofree char *archive_folder = g_path_get_dirname(archive->origin);
		g_auto(GStrv) paths = recording_paths_of(archive->origin);
		const bool namesake =
			g_strv_contains((const char *const *)paths, recording->origin);

		if (!g_str_equal(folder, archive_folder) ||
		    (!namesake && g_str_equal(archive->origin, archive->path)) ||
		    spool_item_open(settings, archive->path, &ret->item) < 0)
			continue;
		ret->fd = g_array_index(loans->fds, int, i);
		/* One late archive may help thousands of old recordings. */
		ret->may_copy = namesake && recording->state == ROW_STARTED;
		return archive->stamp;
	}
	return 0;
}
