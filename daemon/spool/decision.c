#include "spool/decision.h"

#include "base/transient.h"

enum integrity required_integrity(enum arrival arrival)
{
	if (arrival == ARRIVAL_SETTLED)
		return INTEGRITY_TRUNCATED;

	/*
	 * A rename says that the sender has finished. Without one, a malformed file may be a copy
	 * that set its size first and still has zeros where the data will come.
	 */
	return arrival == ARRIVAL_RENAMED ? INTEGRITY_MALFORMED : INTEGRITY_WHOLE;
}

/* Whether the result would still be the same once the file has settled. */
static bool result_is_final(const struct file_facts *file)
{
	const struct worker_facts *worker = &file->worker;

	if (file->arrival == ARRIVAL_SETTLED)
		return true;
	if (worker->state != RESULT_JUDGED || worker->integrity < required_integrity(file->arrival))
		return false;
	/* What is written later would land in the folder of this status. */
	if (worker->open_for_writing)
		return false;

	/* The missing binaries may be in the part of the archive that has yet to come. */
	return file->arrival == ARRIVAL_RENAMED || !file->has_archive || !worker->check_skipped;
}

static bool looks_like_a_recording(const struct file_facts *file)
{
	return file->kind == FILE_DIRECTORY_RECORDING || file->recording_name;
}

static enum action before_worker(const struct file_facts *file)
{
	/* The engine would call a lock file, or an uploader's "done" marker, truncated. */
	const bool is_marker = file->empty && !looks_like_a_recording(file);

	if (file->open_errno == ENOENT || file->open_errno == EISDIR)
		return ACTION_RETRY_SOON;
	if (error_is_transient(-file->open_errno))
		return ACTION_RETRY_AFTER_SHORTAGE;
	if (file->arrival != ARRIVAL_SETTLED &&
	    (file->open_errno || is_marker || file->temporary_name))
		return ACTION_WAIT_UNTIL_QUIET;
	if (file->kind == FILE_SYMLINK)
		return ACTION_IGNORE_SYMLINK;
	if (file->kind == FILE_SPECIAL)
		return ACTION_IGNORE_SPECIAL_FILE;
	if (file->open_errno)
		return ACTION_FAIL_UNREADABLE;
	if (is_marker)
		return ACTION_IGNORE_EMPTY_FILE;
	if (file->interrupted_starts >= MAX_INTERRUPTED_STARTS)
		return ACTION_FAIL_KILLS_DAEMON;
	return ACTION_START_WORKER;
}

static enum action after_worker(const struct file_facts *file)
{
	const struct worker_facts *worker = &file->worker;

	if (worker->change == FILE_DELETED && worker->state == RESULT_JUDGED &&
	    result_is_final(file))
		return ACTION_GIVE_VERDICT;
	if (worker->change != FILE_UNCHANGED || worker->try_one_core)
		return ACTION_RETRY_NOW;
	if (worker->transient && file->shortage_usec < SHORTAGE_PATIENCE_USEC)
		return ACTION_RETRY_AFTER_SHORTAGE;
	if (!result_is_final(file))
		return ACTION_WAIT_UNTIL_QUIET;
	if (worker->end == WORKER_CRASHED)
		return worker->last_try ? ACTION_FAIL_CRASHES_WORKER : ACTION_WAIT_UNTIL_QUIET;
	if (worker->state == RESULT_NOT_A_RECORDING && !looks_like_a_recording(file))
		return ACTION_IGNORE_OTHER_FORMAT;
	return ACTION_GIVE_VERDICT;
}

enum action decide_action(const struct file_facts *file)
{
	return file->worker.ended ? after_worker(file) : before_worker(file);
}
