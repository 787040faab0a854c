/*
 * What to do next with a file in a spool. This is the only place that decides whether a file has
 * finished arriving, so that one which is still being written is never called damaged.
 */
#ifndef PERFVET_SPOOL_DECISION_H
#define PERFVET_SPOOL_DECISION_H

#include "result/result.h"
#include "spool/fingerprint.h"
#include "spool/settling.h"
#include "worker/worker.h"

/* A file is far more often a bystander than the cause when the daemon dies, so this is generous. */
#define MAX_INTERRUPTED_STARTS 25

/* After this, a shortage is taken to be lasting, such as a disk too small for the recording. */
#define SHORTAGE_PATIENCE_USEC ((uint64_t)G_TIME_SPAN_HOUR)

enum action {
	ACTION_START_WORKER,
	ACTION_GIVE_VERDICT, /* the worker's result stands */
	ACTION_WAIT_UNTIL_QUIET,
	ACTION_RETRY_NOW, /* the path leads to something else, or one core may do better */
	ACTION_RETRY_SOON, /* the file vanished or changed its kind while it was being opened */
	ACTION_RETRY_AFTER_SHORTAGE, /* this machine ran short, which is not the file's fault */
	ACTION_IGNORE_SYMLINK,
	ACTION_IGNORE_SPECIAL_FILE,
	ACTION_IGNORE_EMPTY_FILE,
	ACTION_IGNORE_OTHER_FORMAT,
	ACTION_FAIL_UNREADABLE,
	ACTION_FAIL_CRASHES_WORKER,
	ACTION_FAIL_KILLS_DAEMON,
};

/* What happened to the file while its worker ran. */
enum file_change {
	FILE_UNCHANGED,
	FILE_DELETED, /* its content stayed the same until then */
	FILE_REPLACED, /* it or its archive was written to, or its name leads elsewhere */
};

struct worker_facts {
	bool ended; /* until then, the rest means nothing */
	enum worker_end end;
	enum result_state state;
	enum integrity integrity;
	enum file_change change;
	bool open_for_writing; /* in a spool that sorts */
	bool transient; /* as in struct result */
	bool try_one_core; /* as in struct check_task_report */
	bool check_skipped;
	bool last_try; /* the file has used up max_attempts */
};

struct file_facts {
	enum arrival arrival;
	enum file_kind kind;
	int open_errno; /* positive; 0 if it could be opened */
	bool empty;
	bool recording_name; /* such as perf.data */
	bool temporary_name; /* such as perf.data.part */
	bool has_archive;
	unsigned interrupted_starts; /* attempts during which the daemon died */
	uint64_t shortage_usec; /* since a shortage first put it off; 0 if none has */
	struct worker_facts worker;
};

enum action decide_action(const struct file_facts *file);

/* The least that the engine must find for a result to stand. Below it, a worker can stop early. */
enum integrity required_integrity(enum arrival arrival);

#endif
