/*
 * Reads each journal file by itself. A report needs no order, and sd-journal would compare every
 * file of a collector for each entry, and keep half a gigabyte of them mapped. Most of the time
 * goes into unpacking long fields, so a few files are read at once.
 */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <systemd/sd-id128.h>
#include <systemd/sd-journal.h>

#include "base/log.h"
#include "report/read/source.h"

/* Closing the file is the only way to have sd-journal unmap what has been read. */
#define ENTRIES_PER_OPENING 4096

/* Each folder is scanned twice, to find the new name of a file that is rotated meanwhile. */
#define SCANS 2

/* More threads than this would only wait for the lock. */
#define MOST_THREADS 4

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_journal, sd_journal_close)

struct journals {
	GThreadPool *readers;
	GMutex lock; /* guards what follows, except the fleet's period */
	struct fleet *fleet;
	GHashTable *seen; /* device and inode */
	atomic_bool refused; /* a file or a folder, for want of permission */
	uint64_t faults;
};

static void complain(struct journals *journals, const char *path, const char *message)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journals->lock);

	journals->fleet->entries.unreadable++;
	if (journals->faults++ < SOURCE_FAULTS_SHOWN)
		log_line("%s: %s", path, message);
}

static void take_entry(struct journals *journals, const char *path, sd_journal *journal,
		       struct fields *fields)
{
	g_autofree char *error = NULL;
	const void *data;
	uint64_t usec;
	size_t size;
	int r;

	/* No entry is logged before the time that it states. */
	if (sd_journal_get_realtime_usec(journal, &usec) >= 0 &&
	    usec < fleet_horizon_usec(journals->fleet))
		return;

	fields_clear(fields);
	while ((r = sd_journal_enumerate_data(journal, &data, &size)) > 0)
		fields_take_journal(fields, data, size);
	if (r < 0) {
		error = g_strdup(g_strerror(-r));
	} else {
		g_mutex_lock(&journals->lock);
		r = fleet_add(journals->fleet, fields, &error);
		g_mutex_unlock(&journals->lock);
	}
	if (r >= 0)
		return;

	g_autofree char *cursor = NULL;

	sd_journal_get_cursor(journal, &cursor);

	g_autofree char *message = g_strdup_printf("%s (at cursor %s)", error, cursor ?: "unknown");

	complain(journals, path, message);
}

static int open_journal(int fd, sd_journal **ret)
{
	AUTO_FD copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	const int r = copy < 0 ? -errno : sd_journal_open_files_fd(ret, &copy, 1, 0);

	/* An open journal closes its descriptor. */
	if (r >= 0)
		fd_move(&copy);
	return r;
}

/* Reads on from after `*cursor`, and moves that. Returns whether there may be more. */
static int take_batch(struct journals *journals, const char *path, int fd, char **cursor)
{
	__attribute__((cleanup(fields_done))) struct fields fields;
	g_autoptr(sd_journal) journal = NULL;
	int r;

	fields_init(&fields);
	if ((r = open_journal(fd, &journal)) < 0 ||
	    (r = sd_journal_set_data_threshold(journal, 0)) < 0 ||
	    (r = sd_journal_add_match(journal, "SYSLOG_IDENTIFIER=perfvet", 0)) < 0)
		return r;
	if (*cursor && ((r = sd_journal_seek_cursor(journal, *cursor)) < 0 ||
			(r = sd_journal_next(journal)) <= 0))
		return r;

	for (size_t i = 0; i < ENTRIES_PER_OPENING; i++) {
		if ((r = sd_journal_next(journal)) <= 0)
			return r;
		take_entry(journals, path, journal, &fields);
	}

	g_autofree char *before = g_steal_pointer(cursor);

	if ((r = sd_journal_get_cursor(journal, cursor)) < 0)
		return r;
	return g_strcmp0(before, *cursor) == 0 ? -EBADMSG : 1;
}

static void note_failure(struct journals *journals, const char *path, int r)
{
	if (r == -EACCES)
		journals->refused = true;
	else if (r == -EBADMSG || r == -ENODATA)
		complain(journals, path, "it is damaged, or is not a journal file");
	else if (r != -ENOENT)
		complain(journals, path, g_strerror(-r));
}

static bool is_unseen(struct journals *journals, const struct stat *st)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journals->lock);

	return g_hash_table_add(journals->seen, g_strdup_printf("%ju:%ju", (uintmax_t)st->st_dev,
								(uintmax_t)st->st_ino));
}

static void take_file(void *owned_path, void *journals)
{
	g_autofree char *path = owned_path;
	AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const int open_errno = errno;
	g_autofree char *cursor = NULL;
	struct stat st;
	int r;

	/* An empty journal file is one that journald is still creating. */
	if ((fd < 0 ? stat(path, &st) : fstat(fd, &st)) < 0 || !is_unseen(journals, &st) ||
	    st.st_size == 0)
		return;
	do
		r = fd < 0 ? -open_errno : take_batch(journals, path, fd, &cursor);
	while (r > 0);
	if (r < 0)
		note_failure(journals, path, r);
}

/* Goes one level down, into the folders whose names start with `prefix`, unless that is NULL. */
static void take_folder(struct journals *journals, const char *path, const char *prefix,
			bool with_files)
{
	struct dirent **names;
	const int count = scandir(path, &names, NULL, alphasort);

	if (count < 0) {
		note_failure(journals, path, -errno);
		return;
	}
	for (int i = 0; i < count; i++) {
		const char *name = names[i]->d_name;
		g_autofree char *inner = g_build_filename(path, name, NULL);

		if (g_str_has_suffix(name, ".journal") || g_str_has_suffix(name, ".journal~")) {
			if (with_files)
				g_thread_pool_push(journals->readers, g_steal_pointer(&inner),
						   NULL);
		} else if (prefix && name[0] != '.' && g_str_has_prefix(name, prefix) &&
			   g_file_test(inner, G_FILE_TEST_IS_DIR)) {
			take_folder(journals, inner, NULL, true);
		}
		free(names[i]);
	}
	free(names);
}

static void scan(struct journals *journals, const char *path)
{
	char machine[SD_ID128_STRING_MAX];
	sd_id128_t id;

	journals->readers = g_thread_pool_new(
		take_file, journals, (int)MIN(g_get_num_processors(), MOST_THREADS), false, NULL);
	if (path && g_file_test(path, G_FILE_TEST_IS_DIR)) {
		take_folder(journals, path, "", true);
	} else if (path) {
		take_file(g_strdup(path), journals);
	} else if (sd_id128_get_machine(&id) >= 0) {
		/* A journal namespace's folder is the machine's id and a suffix. */
		take_folder(journals, "/run/log/journal", sd_id128_to_string(id, machine), false);
		take_folder(journals, "/var/log/journal", machine, false);
	}
	g_thread_pool_free(journals->readers, false, true);
}

int source_read_journals(struct fleet *fleet, const char *path)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct journals journals = { .fleet = fleet, .seen = seen };
	const char *source = path ?: "this machine's log";

	if (path && access(path, F_OK) < 0) {
		log_line("cannot open %s: %s", path, g_strerror(errno));
		return -EIO;
	}
	g_mutex_init(&journals.lock);
	for (int i = 0; i < SCANS; i++)
		scan(&journals, path);
	g_mutex_clear(&journals.lock);

	if (journals.faults > SOURCE_FAULTS_SHOWN)
		log_line("%s: %" PRIu64 " entries or files in all cannot be read", source,
			 journals.faults);
	if (journals.refused) {
		fleet->entries.unreadable++;
		log_line("you may not read all of %s; run as root, or join the group %s", source,
			 path ? "that owns it" : "systemd-journal");
		return -EACCES;
	}
	if (g_hash_table_size(seen) == 0 && journals.faults == 0) {
		log_line("%s has no journal files; for JSON Lines, give --input FILE", source);
		return -ENOENT;
	}
	return journals.faults > 0 ? -EBADMSG : 0;
}
