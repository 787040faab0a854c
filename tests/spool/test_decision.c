#include <errno.h>

#include "spool/decision.h"
#include "support/test.h"

struct decision_case {
	const char *name;
	struct file_facts file;
	/* With the file still open to writers, renamed into place, and settled. */
	enum action expected[3];
};

#define START ACTION_START_WORKER
#define VERDICT ACTION_GIVE_VERDICT
#define WAIT ACTION_WAIT_UNTIL_QUIET
#define ALWAYS(action) action, action, action
#define WORKER(...) .worker = { .ended = true, __VA_ARGS__ }

static void assert_cases(const struct decision_case *cases, size_t count)
{
	static const enum arrival arrivals[] = { ARRIVAL_FRESH, ARRIVAL_RENAMED, ARRIVAL_SETTLED };

	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < G_N_ELEMENTS(arrivals); j++) {
			struct file_facts file = cases[i].file;

			file.arrival = arrivals[j];
			if (decide_action(&file) != cases[i].expected[j])
				fail_msg("%s, column %zu: action %u, not %u", cases[i].name, j + 1,
					 decide_action(&file), cases[i].expected[j]);
		}
	}
}

TEST(actions_before_a_worker)
{
	const struct decision_case cases[] = {
		{ "any name", { 0 }, { ALWAYS(START) } },
		{ "perf.data.part", { .temporary_name = true }, { WAIT, WAIT, START } },
		{ "empty perf.data", { .empty = true, .recording_name = true }, { ALWAYS(START) } },
		{ "empty directory recording",
		  { .empty = true, .kind = FILE_DIRECTORY_RECORDING },
		  { ALWAYS(START) } },
		{ "empty marker", { .empty = true }, { WAIT, WAIT, ACTION_IGNORE_EMPTY_FILE } },
		{ "symlink",
		  { .kind = FILE_SYMLINK, .open_errno = EBADFD },
		  { WAIT, WAIT, ACTION_IGNORE_SYMLINK } },
		{ "FIFO",
		  { .kind = FILE_SPECIAL, .open_errno = EBADFD },
		  { WAIT, WAIT, ACTION_IGNORE_SPECIAL_FILE } },
		{ "no permission",
		  { .open_errno = EACCES },
		  { WAIT, WAIT, ACTION_FAIL_UNREADABLE } },
		{ "vanished", { .open_errno = ENOENT }, { ALWAYS(ACTION_RETRY_SOON) } },
		{ "now a folder", { .open_errno = EISDIR }, { ALWAYS(ACTION_RETRY_SOON) } },
		{ "no descriptors",
		  { .open_errno = EMFILE },
		  { ALWAYS(ACTION_RETRY_AFTER_SHORTAGE) } },
		{ "bystander",
		  { .interrupted_starts = MAX_INTERRUPTED_STARTS - 1 },
		  { ALWAYS(START) } },
		{ "killer",
		  { .interrupted_starts = MAX_INTERRUPTED_STARTS },
		  { ALWAYS(ACTION_FAIL_KILLS_DAEMON) } },
	};

	assert_cases(cases, G_N_ELEMENTS(cases));
}

TEST(actions_after_a_worker)
{
	const struct decision_case cases[] = {
		{ "whole", { WORKER(.integrity = INTEGRITY_WHOLE) }, { ALWAYS(VERDICT) } },
		{ "pipe mode",
		  { WORKER(.integrity = INTEGRITY_NO_END_MARK) },
		  { WAIT, VERDICT, VERDICT } },
		{ "malformed",
		  { WORKER(.integrity = INTEGRITY_MALFORMED) },
		  { WAIT, VERDICT, VERDICT } },
		{ "truncated",
		  { WORKER(.integrity = INTEGRITY_TRUNCATED) },
		  { WAIT, WAIT, VERDICT } },
		{ "binary missing",
		  { WORKER(.integrity = INTEGRITY_WHOLE, .check_skipped = true) },
		  { ALWAYS(VERDICT) } },
		{ "binary missing from its archive",
		  { .has_archive = true,
		    WORKER(.integrity = INTEGRITY_WHOLE, .check_skipped = true) },
		  { WAIT, VERDICT, VERDICT } },
		{ "notes.txt",
		  { WORKER(.state = RESULT_NOT_A_RECORDING) },
		  { WAIT, WAIT, ACTION_IGNORE_OTHER_FORMAT } },
		{ "garbled perf.data",
		  { .recording_name = true, WORKER(.state = RESULT_NOT_A_RECORDING) },
		  { WAIT, WAIT, VERDICT } },
		{ "time limit",
		  { WORKER(.end = WORKER_TIMED_OUT, .state = RESULT_FAILED) },
		  { WAIT, WAIT, VERDICT } },
		{ "full scratch disk",
		  { WORKER(.state = RESULT_FAILED, .transient = true) },
		  { ALWAYS(ACTION_RETRY_AFTER_SHORTAGE) } },
		{ "scratch disk that stays too small",
		  { .shortage_usec = SHORTAGE_PATIENCE_USEC,
		    WORKER(.state = RESULT_FAILED, .transient = true) },
		  { WAIT, WAIT, VERDICT } },
		{ "threads out of memory",
		  { WORKER(.end = WORKER_OUT_OF_MEMORY, .state = RESULT_FAILED,
			   .try_one_core = true) },
		  { ALWAYS(ACTION_RETRY_NOW) } },
		{ "first crash",
		  { WORKER(.end = WORKER_CRASHED, .state = RESULT_FAILED) },
		  { ALWAYS(WAIT) } },
		{ "last crash",
		  { WORKER(.end = WORKER_CRASHED, .state = RESULT_FAILED, .last_try = true) },
		  { WAIT, WAIT, ACTION_FAIL_CRASHES_WORKER } },
		{ "written to meanwhile",
		  { WORKER(.integrity = INTEGRITY_WHOLE, .change = FILE_REPLACED) },
		  { ALWAYS(ACTION_RETRY_NOW) } },
		{ "whole, and deleted meanwhile",
		  { WORKER(.integrity = INTEGRITY_WHOLE, .change = FILE_DELETED) },
		  { ALWAYS(VERDICT) } },
		{ "truncated, and deleted meanwhile",
		  { WORKER(.integrity = INTEGRITY_TRUNCATED, .change = FILE_DELETED) },
		  { ACTION_RETRY_NOW, ACTION_RETRY_NOW, VERDICT } },
		{ "failed, and deleted meanwhile",
		  { WORKER(.state = RESULT_FAILED, .change = FILE_DELETED) },
		  { ALWAYS(ACTION_RETRY_NOW) } },
	};

	assert_cases(cases, G_N_ELEMENTS(cases));
}
