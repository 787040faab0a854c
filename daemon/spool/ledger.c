#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/format.h"
#include "base/log.h"
#include "spool/ledger_private.h"

static struct ledger *ledger_new(const char *state_dir)
{
	struct ledger *ledger = g_new0(struct ledger, 1);

	ledger->state_dir = g_strdup(state_dir);
	ledger->path = g_build_filename(state_dir, "ledger.sqlite", NULL);
	ledger->lock_path = g_build_filename(state_dir, "lock", NULL);
	ledger->lock_fd = -1;
	return ledger;
}

void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	database_free(ledger->database);
	fd_close(&ledger->lock_fd);
	g_free(ledger->removal_fault);
	g_free(ledger->state_dir);
	g_free(ledger->path);
	g_free(ledger->lock_path);
	g_free(ledger);
}

/* This takes a POSIX lock, because a worker would inherit one from flock() and could outlive us. */
static int lock_out_others(struct ledger *ledger, char **ret_error)
{
	const char *state_dir = ledger->state_dir;
	struct flock lock = { .l_type = F_WRLCK };

	if (g_mkdir_with_parents(state_dir, 0750) == 0)
		ledger->lock_fd = open(ledger->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0640);
	if (ledger->lock_fd >= 0 && fcntl(ledger->lock_fd, F_SETLK, &lock) == 0)
		return 0;

	const int r = -errno;
	if (ledger->lock_fd >= 0 && (r == -EAGAIN || r == -EACCES))
		return FAIL(ret_error, -EBUSY,
			    "another perfvet is using the state directory %s; "
			    "stop it, or give this one its own --state-dir",
			    state_dir);
	return FAIL(ret_error, r,
		    "cannot write to the state directory %s: %s; --state-dir names another",
		    state_dir, g_strerror(-r));
}

bool ledger_has_daemon(const struct ledger *ledger)
{
	/* Closing a second descriptor of the file would release our own lock. */
	if (ledger->lock_fd >= 0)
		return true;

	struct flock lock = { .l_type = F_WRLCK };
	AUTO_FD fd = open(ledger->lock_path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static int open_database(struct ledger *ledger, bool create, char **ret_error)
{
	struct database *database = NULL;
	const int r = database_open(ledger->path, ledger_migrations, create, &database, ret_error);

	if (r < 0)
		return r;
	database_free(ledger->database);
	ledger->database = database;
	(void)stat(ledger->path, &ledger->opened);
	/* A failure here is a fault like any later one. */
	(void)database_run_script(database, ledger_side_tables);
	(void)ledger_was_visited(ledger);
	return 0;
}

static void set_aside(const struct ledger *ledger, const char *cause)
{
	static const char *const suffixes[] = { "-shm", "-wal", "" };
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%S.%f");
	g_autofree char *aside = g_strconcat(ledger->path, ".damaged-", time, NULL);
	bool moved = false;

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		g_autofree char *from = g_strconcat(ledger->path, suffixes[i], NULL);
		g_autofree char *to = g_strconcat(aside, suffixes[i], NULL);

		moved = rename(from, to) == 0;
	}
	if (moved)
		log_line("the ledger is damaged (%s); it is kept as %s, and every recording in the "
			 "spools will be judged again",
			 cause, aside);
}

static int open_or_start_anew(struct ledger *ledger, char **ret_error)
{
	const int r = open_database(ledger, true, ret_error);

	if (r != -EBADMSG)
		return r;

	set_aside(ledger, *ret_error);
	g_clear_pointer(ret_error, g_free);
	return open_database(ledger, true, ret_error);
}

int ledger_open(const char *state_dir, struct ledger **ret, char **ret_error)
{
	AUTO(ledger) ledger = ledger_new(state_dir);
	g_autofree char *cause = NULL;

	int r = lock_out_others(ledger, ret_error);
	if (r < 0)
		return r;

	r = open_or_start_anew(ledger, &cause);
	if (r < 0)
		return FAIL(ret_error, r, "cannot use the ledger %s: %s", ledger->path, cause);
	*ret = g_steal_pointer(&ledger);
	return 0;
}

int ledger_visit(const char *state_dir, struct ledger **ret, char **ret_error)
{
	AUTO(ledger) ledger = ledger_new(state_dir);
	g_autofree char *cause = NULL;
	int r = faccessat(AT_FDCWD, ledger->path, R_OK | W_OK, AT_EACCESS) < 0 ? -errno : 0;

	if (r < 0)
		cause = g_strdup(r == -ENOENT ? "no daemon has run with this state directory"
					      : g_strerror(-r));
	else
		r = open_database(ledger, false, &cause);
	if (r < 0)
		return FAIL(ret_error, r, "cannot use the ledger %s: %s", ledger->path, cause);
	*ret = g_steal_pointer(&ledger);
	return 0;
}

const char *ledger_path(const struct ledger *ledger)
{
	return ledger->path;
}

const char *ledger_fault(const struct ledger *ledger)
{
	return ledger->removal_fault ?: ledger->database->fault;
}

void ledger_check_location(struct ledger *ledger)
{
	struct stat now;
	const bool in_place = stat(ledger->path, &now) == 0 ? same_inode(&now, &ledger->opened)
							    : errno != ENOENT && errno != ENOTDIR;

	if (in_place)
		g_clear_pointer(&ledger->removal_fault, g_free);
	else if (!ledger->removal_fault)
		ledger->removal_fault = g_strdup("it has been removed or replaced");
}

bool ledger_was_removed(const struct ledger *ledger)
{
	return ledger->removal_fault != NULL;
}

/* The open database outlives its name, so nothing that it holds has to be lost. */
static int write_copy(const struct ledger *ledger, char **ret_error)
{
	g_autofree char *copy = g_strconcat(ledger->path, ".new", NULL);
	g_autofree char *log = g_strconcat(ledger->path, "-wal", NULL);
	g_autofree char *log_index = g_strconcat(ledger->path, "-shm", NULL);

	(void)unlink(copy);
	if (database_copy(ledger->database, copy, ret_error) < 0)
		return -EIO;

	/* If only the main file was removed, these still belong to the old database. */
	(void)unlink(log);
	(void)unlink(log_index);
	if (rename(copy, ledger->path) == 0)
		return 0;

	return FAIL(ret_error, -EIO, "%s", g_strerror(errno));
}

/* Returns as ledger_recover() does. A ledger that somebody else has put there is used as it is. */
static int restore(struct ledger *ledger)
{
	g_autofree char *cause = NULL;

	fd_close(&ledger->lock_fd);
	int r = lock_out_others(ledger, &cause);
	const bool replaced = file_exists(ledger->path);

	if (r == 0 && !replaced)
		r = write_copy(ledger, &cause);
	if (r == 0)
		r = open_or_start_anew(ledger, &cause);

	g_free(ledger->removal_fault);
	ledger->removal_fault =
		r < 0 ? g_strdup_printf("it has been removed, and cannot be made again: %s", cause)
		      : NULL;
	if (r == 0 && replaced)
		log_line("the ledger %s was replaced, and the new one is used", ledger->path);
	return r < 0 ? r : replaced;
}

/* This needs room for many verdicts, so that work does not resume only to stop again at once. */
static int try_writing(struct database *database)
{
	return database_run(database, "PRAGMA wal_checkpoint(RESTART)", NULL)
		?: database_run(database, "REPLACE INTO outbox VALUES (0, zeroblob(262144))", NULL)
		?: database_run(database, "DELETE FROM outbox WHERE id = 0", NULL);
}

int ledger_recover(struct ledger *ledger)
{
	if (ledger->removal_fault)
		return restore(ledger);
	if (ledger->database->damaged) {
		g_autofree char *cause = NULL;

		set_aside(ledger, ledger_fault(ledger));
		const int r = open_database(ledger, true, &cause);
		return r < 0 ? r : 1;
	}
	g_clear_pointer(&ledger->database->fault, g_free);
	return try_writing(ledger->database)
		       ?: database_run_script(ledger->database, ledger_side_tables);
}

bool ledger_was_visited(struct ledger *ledger)
{
	uint64_t version = 0;

	if (database_number(ledger->database, "PRAGMA data_version", NULL, &version) < 0 ||
	    version == ledger->data_version)
		return false;
	ledger->data_version = version;
	return true;
}
