#include "spool/database.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

#include "base/format.h"

/* Long enough for `perfvet recheck` to mark a million rows; well inside the watchdog's time. */
#define BUSY_TIMEOUT_MSEC 15000
/* A page and its header, and a few more of them than SQLite's cache holds by default. */
#define CACHE_SLOT_BYTES (4096 + 512)
#define CACHE_SLOTS 600

/* SQLite says "disk I/O error" or "unable to open" for the two causes that an operator can mend. */
static const char *explain(const struct database *database, int code)
{
	struct statvfs fs;

	if (code != SQLITE_IOERR && code != SQLITE_CANTOPEN && code != SQLITE_FULL &&
	    code != SQLITE_READONLY)
		return sqlite3_errmsg(database->handle);
	if (faccessat(AT_FDCWD, database->folder, W_OK, AT_EACCESS) < 0)
		return g_strerror(errno);
	if (statvfs(database->folder, &fs) == 0 && fs.f_blocks > 0 && fs.f_bavail == 0)
		return g_strerror(ENOSPC);
	return sqlite3_errmsg(database->handle);
}

static int note_fault(struct database *database, int code)
{
	/* Plain SQLITE_ERROR from constant statements means that a table or column is missing. */
	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
		database->damaged = true;
	if (!database->fault)
		database->fault = g_strdup(explain(database, code));
	return -EIO;
}

static void bind(sqlite3_stmt *statement, const struct parameter *parameters)
{
	for (int i = 0; parameters && i < sqlite3_bind_parameter_count(statement); i++) {
		if (parameters[i].text || parameters[i].null)
			sqlite3_bind_text(statement, i + 1, parameters[i].text, -1, SQLITE_STATIC);
		else
			sqlite3_bind_int64(statement, i + 1, parameters[i].number);
	}
}

int database_query(struct database *database, const char *sql, const struct parameter *parameters,
		   void (*row)(sqlite3_stmt *statement, void *context), void *context)
{
	sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
	int code;

	if (!statement) {
		code = sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL);
		if (code != SQLITE_OK)
			return note_fault(database, code);
		g_hash_table_insert(database->statements, (void *)sql, statement);
	}
	bind(statement, parameters);
	while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
		if (row)
			row(statement, context);
	}

	const int r = code == SQLITE_DONE ? 0 : note_fault(database, code);
	sqlite3_reset(statement);
	return r;
}

int database_run(struct database *database, const char *sql, const struct parameter *parameters)
{
	return database_query(database, sql, parameters, NULL, NULL);
}

static void read_number(sqlite3_stmt *statement, void *number)
{
	*(uint64_t *)number = (uint64_t)sqlite3_column_int64(statement, 0);
}

int database_number(struct database *database, const char *sql, const struct parameter *parameters,
		    uint64_t *ret)
{
	*ret = 0;
	return database_query(database, sql, parameters, read_number, ret);
}

int database_begin(struct database *database)
{
	return database_run(database, "BEGIN IMMEDIATE", NULL);
}

int database_end(struct database *database, int status)
{
	if (status >= 0)
		status = database_run(database, "COMMIT", NULL);
	if (!sqlite3_get_autocommit(database->handle))
		(void)database_run(database, "ROLLBACK", NULL);
	return status;
}

int database_run_script(struct database *database, const char *script)
{
	const int code = sqlite3_exec(database->handle, script, NULL, NULL, NULL);

	return code == SQLITE_OK ? 0 : note_fault(database, code);
}

static void read_complaint(sqlite3_stmt *statement, void *context)
{
	struct database *database = context;

	if (g_strcmp0((const char *)sqlite3_column_text(statement, 0), "ok") != 0) {
		database->damaged = true;
		if (!database->fault)
			database->fault = g_strdup(sqlite3_errstr(SQLITE_CORRUPT));
	}
}

static int prepare_file(struct database *database, const char *const *migrations, uint64_t version)
{
	/*
	 * A commit then survives a crash of the daemon without waiting for the disk. A power cut
	 * can undo the last ones, which only repeats some work.
	 */
	int r = database_run_script(database,
				    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
				    "PRAGMA journal_size_limit = 8388608;"
				    "PRAGMA temp_store = MEMORY");
	if (r == 0)
		r = database_query(database, "PRAGMA quick_check(1)", NULL, read_complaint,
				   database);
	if (r < 0 || database->damaged)
		return -EIO;

	r = database_begin(database);
	for (; r == 0 && migrations[version]; version++)
		r = database_run_script(database, migrations[version]);

	/* Also when it is the same: this shows at once whether the file can be written. */
	g_autofree char *pragma = g_strdup_printf("PRAGMA user_version = %d", (int)version);
	return database_end(database, r < 0 ? r : database_run_script(database, pragma));
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

/* SQLite maps its log's index shared and writable, which a worker must not inherit. */
static void *map_without_heirs(void *address, size_t size, int protection, int flags, int fd,
			       off_t offset)
{
	void *mapped = mmap(address, size, protection, flags, fd, offset);

	if (mapped != MAP_FAILED)
		(void)madvise(mapped, size, MADV_DONTFORK);
	return mapped;
}

/*
 * After each fork, the first write to a page costs a fault, unless the child does not inherit it.
 * SQLite takes further pages from the heap. This fails harmlessly once SQLite is in use.
 */
static void keep_cache_from_workers(void)
{
	void *cache = map_without_heirs(NULL, (size_t)CACHE_SLOT_BYTES * CACHE_SLOTS,
					PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (cache != MAP_FAILED && sqlite3_config(SQLITE_CONFIG_PAGECACHE, cache, CACHE_SLOT_BYTES,
						  CACHE_SLOTS) != SQLITE_OK)
		munmap(cache, (size_t)CACHE_SLOT_BYTES * CACHE_SLOTS);
}

/* It holds everybody's verdicts. SQLite would give it mode 0644, and gives its log the same. */
static void create_private(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	fd_close(&fd);
}

int database_open(const char *path, const char *const *migrations, bool create,
		  struct database **ret, char **ret_error)
{
	AUTO(database) database = g_new0(struct database, 1);
	const unsigned newest = g_strv_length((char **)migrations);
	const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
	sqlite3_vfs *vfs;
	uint64_t version = 0;

	if (create)
		create_private(path);
	keep_cache_from_workers();
	vfs = sqlite3_vfs_find(NULL);
	vfs->xSetSystemCall(vfs, "mmap", (sqlite3_syscall_ptr)map_without_heirs);
	database->folder = g_path_get_dirname(path);
	database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);

	const int code = sqlite3_open_v2(path, &database->handle, flags, NULL);
	int r = code == SQLITE_OK ? 0 : note_fault(database, code);
	if (r == 0) {
		sqlite3_busy_timeout(database->handle, BUSY_TIMEOUT_MSEC);
		r = database_number(database, "PRAGMA user_version", NULL, &version);
	}
	if (r == 0 && version > newest)
		return FAIL(
			ret_error, -EPROTONOSUPPORT,
			"it has version %d, and this perfvet knows up to %u; upgrade perfvet, or "
			"move the file away to have everything judged again",
			(int)version, newest);
	if (r < 0 || prepare_file(database, migrations, version) < 0) {
		*ret_error = g_strdup(database->fault);
		return database->damaged ? -EBADMSG : -EIO;
	}
	*ret = g_steal_pointer(&database);
	return 0;
}

int database_copy(struct database *database, const char *path, char **ret_error)
{
	sqlite3 *copy = NULL;

	create_private(path);

	int code = sqlite3_open(path, &copy);
	if (code == SQLITE_OK) {
		sqlite3_backup *backup =
			sqlite3_backup_init(copy, "main", database->handle, "main");

		code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
		sqlite3_backup_finish(backup);
	}
	sqlite3_close(copy);
	if (code == SQLITE_DONE)
		return 0;

	return FAIL(ret_error, -EIO, "%s", sqlite3_errstr(code));
}

void database_free(struct database *database)
{
	if (!database)
		return;
	g_hash_table_unref(database->statements);
	sqlite3_close(database->handle);
	g_free(database->folder);
	g_free(database->fault);
	g_free(database);
}
