#include "spool/attempt.h"

#include <fcntl.h>

#include "base/log.h"
#include "base/path.h"
#include "output/metrics.h"
#include "spool/decision.h"
#include "spool/reruns.h"
#include "spool/settling.h"
#include "spool/sorter.h"
#include "spool/status_folder.h"
#include "spool/timer.h"
#include "spool/verdict_store.h"
#include "verdict/verdict.h"
#include "worker/check_task.h"

#define RETRY_USEC ((uint64_t)G_TIME_SPAN_SECOND)
#define LONGEST_SHORTAGE_PAUSE_USEC ((uint64_t)5 * G_TIME_SPAN_MINUTE)

struct attempt {
	struct context *context;
	struct settings *settings;
	const struct spool_settings *spool;
	struct queued_file *waiting; /* NULL once it is given back to the queue */
	struct input_fingerprint fingerprint;
	struct row *row; /* as it was before this attempt */
	unsigned idle_cores;
	bool row_is_new;
	bool start_noted; /* the ledger says that a worker is running */
	struct input *input;
	struct file_facts facts;
	struct check_task *check_task;
	struct reruns reruns;
	struct verdict *verdict; /* once the worker has ended */
	void (*ended)(void *owner);
	void *owner;
};

/* Takes back the ledger's note that a worker was started. */
static void restore_row(struct attempt *attempt)
{
	if (attempt->row_is_new && attempt->row->crashes == 0)
		(void)ledger_forget(attempt->context->ledger, attempt->row);
	else
		(void)ledger_put(attempt->context->ledger, NULL, attempt->row);
}

/* Gives the file back to the queue. */
static void hold(struct attempt *attempt, uint64_t due_usec)
{
	if (attempt->start_noted)
		restore_row(attempt);
	queue_hold(attempt->context->queue, g_steal_pointer(&attempt->waiting), due_usec);
}

static void drop(struct attempt *attempt)
{
	queue_remove(attempt->context->queue, g_steal_pointer(&attempt->waiting));
}

void attempt_free(struct attempt *attempt)
{
	if (!attempt)
		return;
	check_task_free(attempt->check_task);
	reruns_done(&attempt->reruns);
	if (attempt->waiting)
		hold(attempt, timer_now());
	verdict_free(attempt->verdict);
	input_free(attempt->input);
	row_free(attempt->row);
	settings_free(attempt->settings);
	g_free(attempt);
}
DEFINE_AUTO(attempt)

/* Labels and suppressions go by where the file arrived, so that sorting changes neither. */
static GHashTable *labels_of(const struct attempt *attempt)
{
	const char *origin = attempt->row->origin;
	const bool in_spool = spool_containing(attempt->settings, origin) == attempt->spool;

	return spool_settings_labels(attempt->spool,
				     in_spool ? path_within(origin, attempt->spool->path) : "");
}

static const char *assumed_host_of(const struct attempt *attempt)
{
	return attempt->spool->uploads ? NULL : g_get_host_name();
}

static struct verdict *judge(const struct attempt *attempt, const struct result *result)
{
	g_autoptr(GHashTable) labels = labels_of(attempt);

	return verdict_new(&(struct verdict_request){ .result = result,
						      .policy = attempt->spool->policy,
						      .file = attempt->row->origin,
						      .labels = labels,
						      .assumed_host = assumed_host_of(attempt),
						      .now_usec = (uint64_t)g_get_real_time() });
}

static bool was_deleted_unchanged(const struct input *input)
{
	struct stat now;

	return input && fstat(input->files.data_fd, &now) == 0 && now.st_nlink == 0 &&
	       now.st_size == input->stat.st_size &&
	       now.st_mtim.tv_sec == input->stat.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == input->stat.st_mtim.tv_nsec;
}

static void give_verdict(struct attempt *attempt, const struct spool_item *item,
			 const struct verdict *verdict, enum row_state state)
{
	struct lent_archive lent = { .item.folder_fd = -1 };
	const uint64_t own_stamp = attempt->fingerprint.archive.stamp;
	const uint64_t lent_stamp =
		own_stamp ? 0
			  : archive_loans_choose(&attempt->reruns.loans, attempt->settings,
						 attempt->row, &lent);
	const struct row row = { .stamp = attempt->row->stamp,
				 .path = attempt->row->path,
				 .origin = attempt->row->origin,
				 .state = state,
				 .archive_stamp = own_stamp ?: lent_stamp,
				 .complete = verdict->complete && verdict->status != STATUS_FAILED,
				 .arrived_usec = attempt->row->arrived_usec };
	struct new_verdict given = { .spool = attempt->spool,
				     .item = item,
				     .row = &row,
				     .entries = verdict->entries,
				     .lent = lent_stamp ? &lent : NULL,
				     .fresh = attempt->row->state == ROW_STARTED };
	bool stored = verdict_store_add(attempt->context, &given);

	if (!stored && was_deleted_unchanged(attempt->input)) {
		given.item = NULL;
		stored = verdict_store_add(attempt->context, &given);
	}
	spool_item_done(&lent.item);
	attempt->start_noted &= !stored;

	/* Whatever has taken the name needs an attempt of its own. */
	if (stored && given.item)
		drop(attempt);
	else
		hold(attempt, timer_now());
}

static void fail(struct attempt *attempt, const struct spool_item *item, enum row_state state,
		 const char *cause)
{
	AUTO(result) result = result_new();

	result_fail(result, RESULT_FAILED, "%s", cause);
	AUTO(verdict) verdict = judge(attempt, result);
	give_verdict(attempt, item, verdict, state);
}

static void ignore(struct attempt *attempt, const char *cause)
{
	verdict_store_add_stray(attempt->context, attempt->spool, attempt->row, cause);
	drop(attempt);
}

static uint64_t shortage_usec(const struct attempt *attempt)
{
	return attempt->waiting->put_off_usec ? timer_now() - attempt->waiting->put_off_usec : 0;
}

/* The pauses double, since each try may fill the disk again. */
static void put_off(struct attempt *attempt, const char *cause)
{
	if (!attempt->waiting->put_off_usec) {
		log_line("%s: %s; it will be tried again", attempt->waiting->path, cause);
		attempt->waiting->put_off_usec = timer_now();
	}
	hold(attempt,
	     timer_now() + CLAMP(shortage_usec(attempt), RETRY_USEC, LONGEST_SHORTAGE_PAUSE_USEC));
}

static void fail_for_crashes(struct attempt *attempt, const struct spool_item *item,
			     const char *cause)
{
	const unsigned crashes = attempt->row->crashes;
	g_autofree char *text = g_strdup_printf("%s (tried %u %s)", cause, crashes,
						crashes == 1 ? "time" : "times");

	fail(attempt, item, ROW_JUDGED, text);
}

static void start_worker(struct attempt *attempt);

/*
 * Carries out what decide_action() says. `item` is NULL if the path no longer leads to the file.
 * `cause` is the error so far, if there is one.
 */
static void act(struct attempt *attempt, const struct spool_item *item, const char *cause)
{
	switch (decide_action(&attempt->facts)) {
	case ACTION_START_WORKER:
		start_worker(attempt);
		break;
	case ACTION_GIVE_VERDICT:
		give_verdict(attempt, item, attempt->verdict, ROW_JUDGED);
		break;
	case ACTION_WAIT_UNTIL_QUIET:
		hold(attempt, settling_next_look(attempt->settings, attempt->waiting, timer_now()));
		break;
	case ACTION_RETRY_NOW:
		hold(attempt, timer_now());
		break;
	case ACTION_RETRY_SOON:
		hold(attempt, timer_now() + RETRY_USEC);
		break;
	case ACTION_RETRY_AFTER_SHORTAGE:
		put_off(attempt, cause);
		break;
	case ACTION_IGNORE_SYMLINK:
		ignore(attempt, "symbolic links are not followed");
		break;
	case ACTION_IGNORE_SPECIAL_FILE:
		ignore(attempt, "not a regular file");
		break;
	case ACTION_IGNORE_EMPTY_FILE:
		ignore(attempt, "it is empty, and not named like a recording");
		break;
	case ACTION_IGNORE_OTHER_FORMAT:
		ignore(attempt, cause);
		break;
	case ACTION_FAIL_UNREADABLE:
		fail(attempt, item, ROW_UNREADABLE, cause);
		break;
	case ACTION_FAIL_CRASHES_WORKER:
		fail_for_crashes(attempt, item, cause);
		break;
	case ACTION_FAIL_KILLS_DAEMON:
		fail(attempt, item, ROW_JUDGED,
		     "the daemon died " G_STRINGIFY(
			     MAX_INTERRUPTED_STARTS) " times while checking it");
		break;
	}
}

static enum file_change find_change(const struct attempt *attempt, struct spool_item *ret)
{
	struct input_fingerprint now = { 0 };

	if (spool_item_open(attempt->settings, attempt->row->path, ret) == 0 &&
	    input_fingerprint_take(ret, &now) == 0 && now.version == attempt->fingerprint.version)
		return FILE_UNCHANGED;
	return was_deleted_unchanged(attempt->input) ? FILE_DELETED : FILE_REPLACED;
}

static enum arrival arrival_now(const struct attempt *attempt)
{
	return settling_arrival(attempt->settings, attempt->waiting, attempt->input, timer_now());
}

static void on_worker_end(void *data, const struct check_task_report *report)
{
	struct attempt *attempt = data;
	AUTO_SPOOL_ITEM(item);
	const enum file_change change = find_change(attempt, &item);

	attempt->verdict = judge(attempt, report->result);
	if (change == FILE_UNCHANGED && report->end == WORKER_CRASHED) {
		attempt->row->crashes++;
		metrics_increment(attempt->context->metrics, METRIC_WORKER_CRASHES,
				  attempt->spool->path);
	}
	/* The file may have settled meanwhile, and a second try would meet the same limit. */
	if (report->end == WORKER_TIMED_OUT)
		attempt->facts.arrival = arrival_now(attempt);

	attempt->waiting->one_core |= report->try_one_core;
	attempt->facts.worker = (struct worker_facts){
		.ended = true,
		.end = report->end,
		.state = report->result->state,
		.integrity = report->result->integrity,
		.change = change,
		.open_for_writing =
			attempt->spool->sort && file_has_writer(attempt->input->files.data_fd),
		.transient = report->result->transient,
		.try_one_core = report->try_one_core,
		.check_skipped = !attempt->verdict->complete,
		.last_try = attempt->row->crashes >= attempt->settings->max_attempts,
	};
	if (change == FILE_UNCHANGED && decide_action(&attempt->facts) == ACTION_GIVE_VERDICT &&
	    reruns_prepare(&attempt->reruns, attempt->context, attempt->spool, attempt->row,
			   report->result, attempt->verdict->complete, attempt->input)) {
		g_clear_pointer(&attempt->verdict, verdict_free);
		g_clear_pointer(&attempt->check_task, check_task_free);
		start_worker(attempt);
	} else {
		act(attempt, change == FILE_UNCHANGED ? &item : NULL, report->result->error);
	}
	if (!attempt->waiting)
		attempt->ended(attempt->owner);
}

/* NULL unless the recording has been sorted, and its owner can still enter that folder. */
static char *arrival_folder_of(const struct attempt *attempt)
{
	if (!sorter_is_sorted(attempt->spool, attempt->row->path))
		return NULL;

	g_autofree char *folder = g_path_get_dirname(attempt->row->origin);
	AUTO_FD fd = spool_open_as(&attempt->input->rights, attempt->spool, folder, O_DIRECTORY);

	return fd < 0 ? NULL : g_steal_pointer(&folder);
}

static void start_worker(struct attempt *attempt)
{
	g_autoptr(GHashTable) labels = labels_of(attempt);
	g_autofree char *arrival_folder = arrival_folder_of(attempt);
	const struct check_task_request request = {
		.sandbox = attempt->context->sandbox,
		.openers = attempt->context->openers,
		.limits = attempt->settings->limits,
		.policy = attempt->spool->policy,
		.input = attempt->input,
		.file = attempt->row->origin,
		.labels = labels,
		.assumed_host = assumed_host_of(attempt),
		.path = attempt->row->path,
		.arrival_folder = arrival_folder,
		.idle_cores = attempt->idle_cores,
		.required_integrity = required_integrity(attempt->facts.arrival),
		.done = on_worker_end,
		.context = attempt,
	};
	struct row started = *attempt->row;
	g_autofree char *error = NULL;

	started.starts++;
	if (ledger_put(attempt->context->ledger, NULL, &started) < 0) {
		hold(attempt, timer_now());
		return;
	}
	attempt->start_noted = true;
	if (check_task_start(attempt->context->event, &request, &attempt->check_task, &error) < 0)
		put_off(attempt, error);
}

/* The name may have led to another file for just the moment at which it was opened. */
static bool opened_another(const struct attempt *attempt)
{
	const struct recording_files *files = &attempt->input->files;

	return (!files->directory &&
		fingerprint_stamp_of(files->data_fd) != attempt->fingerprint.file.stamp) ||
	       (files->archive_fd >= 0 &&
		fingerprint_stamp_of(files->archive_fd) != attempt->fingerprint.archive.stamp);
}

static void start_file(struct attempt *attempt, const struct spool_item *item)
{
	const struct input_fingerprint *fingerprint = &attempt->fingerprint;
	/* A file that is queued again had settled before its first verdict. */
	const bool settled_earlier = attempt->row->state == ROW_RECHECK &&
				     attempt->row->archive_stamp == fingerprint->archive.stamp;
	g_autofree char *error = NULL;
	const int r = input_open(item->folder_fd, item->name, INPUT_FOUND, &attempt->input, &error);

	if (r == 0 && opened_another(attempt)) {
		hold(attempt, timer_now());
		return;
	}
	attempt->facts = (struct file_facts){
		.arrival = settled_earlier ? ARRIVAL_SETTLED : arrival_now(attempt),
		.kind = fingerprint->file.kind,
		.open_errno = -r,
		.empty = fingerprint->file.size_bytes == 0,
		.recording_name = input_is_recording_name(item->name),
		.temporary_name = input_is_temporary_name(item->name),
		.has_archive = fingerprint->archive.stamp != 0,
		.interrupted_starts = attempt->row->starts,
		.shortage_usec = shortage_usec(attempt),
	};
	act(attempt, item, error);
}

unsigned attempt_cores(const struct attempt *attempt)
{
	return check_task_cores(attempt->check_task);
}

struct attempt *attempt_start(struct context *context, const struct taken_file *file,
			      unsigned idle_cores, void (*ended)(void *owner), void *owner)
{
	AUTO(attempt) attempt = g_new(struct attempt, 1);
	const struct spool_item *item = file->item;
	const uint64_t stamp = file->fingerprint.file.stamp;

	*attempt = (struct attempt){ .context = context,
				     .settings = settings_ref(context->settings),
				     .spool = item->spool,
				     .waiting = file->waiting,
				     .fingerprint = file->fingerprint,
				     .idle_cores = file->waiting->one_core ? 0 : idle_cores,
				     .ended = ended,
				     .owner = owner };
	reruns_init(&attempt->reruns);
	if (intake_find_row(context, item, stamp, &attempt->row) < 0) {
		hold(attempt, timer_now());
		return NULL;
	}
	if (!intake_needs_verdict(item, &file->fingerprint, attempt->row) ||
	    verdict_store_finish_sorting(context, item, attempt->row)) {
		drop(attempt);
		return NULL;
	}
	if (!attempt->row) {
		attempt->row = intake_new_row(item, stamp, ROW_STARTED);
		attempt->row->arrived_usec = (uint64_t)g_get_real_time();
		attempt->row_is_new = true;
	}
	start_file(attempt, item);
	return attempt->check_task ? g_steal_pointer(&attempt) : NULL;
}
