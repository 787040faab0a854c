#include "spool/attempt.h"

#include <string.h>

#include "base/log.h"
#include "output/metrics.h"
#include "spool/filing.h"
#include "spool/intake.h"
#include "spool/settling.h"
#include "spool/sorter.h"
#include "spool/timer.h"
#include "verdict/verdict.h"
#include "worker/check_task.h"

/*
 * A file may be what brings the whole daemon down. But it is far more often a bystander at
 * somebody's SIGKILL, so this is generous.
 */
#define MAX_INTERRUPTED_STARTS 25
#define RETRY_USEC ((uint64_t)G_TIME_SPAN_SECOND)
#define SHORTAGE_RETRY_USEC ((uint64_t)10 * G_TIME_SPAN_SECOND)

struct attempt {
	struct context *context;
	struct settings *settings;
	const struct spool_settings *spool;
	struct waiting *waiting; /* NULL once it is given back to the queue */
	struct sighting sighting;
	struct row *row; /* as it was before this attempt */
	bool row_is_new;
	struct input *input;
	enum arrival arrival;
	struct check_task *check_task;
	attempt_ended_fn *ended;
	void *owner;
};

static void hold(struct attempt *attempt, uint64_t due_usec)
{
	queue_hold(attempt->context->queue, g_steal_pointer(&attempt->waiting), due_usec);
}

static void hold_until_quiet(struct attempt *attempt)
{
	hold(attempt, settling_next_look(attempt->settings, attempt->waiting, timer_now()));
}

static void drop(struct attempt *attempt)
{
	queue_remove(attempt->context->queue, g_steal_pointer(&attempt->waiting));
}

/* Takes back the note that this attempt began. */
static void restore_row(struct attempt *attempt)
{
	if (attempt->row_is_new && attempt->row->crashes == 0)
		(void)ledger_forget(attempt->context->ledger, attempt->row);
	else
		(void)ledger_put(attempt->context->ledger, NULL, attempt->row);
}

void attempt_free(struct attempt *attempt)
{
	if (!attempt)
		return;
	check_task_free(attempt->check_task);
	if (attempt->waiting) {
		restore_row(attempt);
		hold(attempt, timer_now());
	}
	input_free(attempt->input);
	row_free(attempt->row);
	settings_free(attempt->settings);
	g_free(attempt);
}
DEFINE_AUTO(attempt)

static struct verdict *judge(const struct attempt *attempt, const struct result *result)
{
	/* Labels and suppressions go by where the file arrived, so that sorting changes neither. */
	const char *origin = attempt->row->origin;
	const bool in_spool = place_find_spool(attempt->settings, origin) == attempt->spool;
	g_autoptr(GHashTable) labels = spool_settings_labels(
		attempt->spool, in_spool ? place_relative(attempt->spool, origin) : "");

	return verdict_new(&(struct verdict_request){ .result = result,
						      .policy = attempt->spool->policy,
						      .file = origin,
						      .labels = labels,
						      .now_usec = (uint64_t)g_get_real_time() });
}

static void file_verdict(struct attempt *attempt, const struct place *place,
			 const struct verdict *verdict, enum row_state state)
{
	const struct row row = { .stamp = attempt->row->stamp,
				 .path = attempt->row->path,
				 .origin = attempt->row->origin,
				 .state = state,
				 .archive_stamp = attempt->sighting.archive.stamp,
				 .complete = verdict->complete && verdict->kind != VERDICT_FAILED,
				 .arrived_usec = attempt->row->arrived_usec };

	filing_verdict(attempt->context->filing, attempt->spool, place, &row, verdict->entries,
		       attempt->row->state == ROW_STARTED);
}

static void fail(struct attempt *attempt, const struct place *place, enum row_state state,
		 const char *cause)
{
	AUTO(result) result = result_new();

	result_fail(result, RESULT_FAILED, "%s", cause);
	AUTO(verdict) verdict = judge(attempt, result);
	file_verdict(attempt, place, verdict, state);
	drop(attempt);
}

static void ignore(struct attempt *attempt, const char *cause)
{
	filing_stray(attempt->context->filing, attempt->spool, attempt->row, cause);
	drop(attempt);
}

static bool is_named_like_a_recording(const struct attempt *attempt, const char *name)
{
	return attempt->sighting.file.kind == FILE_DIRECTORY_RECORDING ||
	       input_is_recording_name(name);
}

static void conclude_crash(struct attempt *attempt, const struct place *place, const char *cause)
{
	const unsigned crashes = ++attempt->row->crashes;

	metrics_increment(attempt->context->metrics, METRIC_WORKER_CRASHES, attempt->spool->path);
	if (attempt->arrival == ARRIVAL_SETTLED && crashes >= attempt->settings->max_attempts) {
		g_autofree char *text = g_strdup_printf("%s (tried %u %s)", cause, crashes,
							crashes == 1 ? "time" : "times");

		fail(attempt, place, ROW_JUDGED, text);
		return;
	}
	restore_row(attempt);
	hold_until_quiet(attempt);
}

static bool was_deleted_unchanged(const struct input *input)
{
	struct stat now;

	return fstat(input->files.data_fd, &now) == 0 && now.st_nlink == 0 &&
	       now.st_size == input->stat.st_size &&
	       now.st_mtim.tv_sec == input->stat.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == input->stat.st_mtim.tv_nsec;
}

/* The path no longer leads to what was checked. Whatever is there now gets its own turn. */
static void conclude_changed(struct attempt *attempt, const struct result *result)
{
	AUTO(verdict) verdict = judge(attempt, result);

	if (result->state == RESULT_JUDGED && was_deleted_unchanged(attempt->input) &&
	    settling_trusts(attempt->arrival, result, verdict, &attempt->sighting))
		file_verdict(attempt, NULL, verdict, ROW_JUDGED);
	else
		restore_row(attempt);
	hold(attempt, timer_now());
}

static void conclude(struct attempt *attempt, const struct place *place,
		     const struct check_task_report *report)
{
	const struct result *result = report->result;
	AUTO(verdict) verdict = judge(attempt, result);

	/* A second try would only run into the same limit. */
	if (report->end == WORKER_TIMED_OUT)
		attempt->arrival = settling_arrival(attempt->settings, attempt->waiting,
						    attempt->input, timer_now());

	if (report->end == WORKER_CRASHED) {
		conclude_crash(attempt, place, result->error);
	} else if (!settling_trusts(attempt->arrival, result, verdict, &attempt->sighting)) {
		restore_row(attempt);
		hold_until_quiet(attempt);
	} else if (result->state == RESULT_NOT_A_RECORDING &&
		   !is_named_like_a_recording(attempt, place->name)) {
		ignore(attempt, result->error);
	} else {
		file_verdict(attempt, place, verdict, ROW_JUDGED);
		drop(attempt);
	}
}

static void on_examined(void *data, const struct check_task_report *report)
{
	struct attempt *attempt = data;
	struct sighting now = { 0 };
	AUTO_PLACE(place);

	if (place_open(attempt->settings, attempt->row->path, &place) == 0 &&
	    sighting_take(&place, &now) == 0 && now.version == attempt->sighting.version)
		conclude(attempt, &place, report);
	else
		conclude_changed(attempt, report->result);
	attempt->ended(attempt->owner, attempt);
}

static void put_off(struct attempt *attempt, const char *cause)
{
	if (!attempt->waiting->delay_reported)
		log_line("%s: %s; it will be tried again", attempt->waiting->path, cause);
	attempt->waiting->delay_reported = true;
	hold(attempt, timer_now() + SHORTAGE_RETRY_USEC);
}

static void start_worker(struct attempt *attempt)
{
	struct row started = *attempt->row;
	g_autofree char *error = NULL;

	started.starts++;
	if (ledger_put(attempt->context->ledger, NULL, &started) < 0) {
		hold(attempt, timer_now());
		return;
	}

	const struct check_task_request request = { .sandbox = attempt->context->sandbox,
						    .limits = attempt->settings->limits,
						    .policy = attempt->spool->policy,
						    .input = attempt->input,
						    .arrival = attempt->arrival,
						    .done = on_examined,
						    .context = attempt };
	if (check_task_start(attempt->context->event, &request, &attempt->check_task, &error) < 0) {
		restore_row(attempt);
		put_off(attempt, error);
	}
}

static bool is_shortage(int error)
{
	return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -EAGAIN;
}

/* Also sets the arrival. Returns what input_open() does. */
static int open_input(struct attempt *attempt, const struct place *place, char **ret_error)
{
	const int r =
		input_open(place->folder_fd, place->name, INPUT_FOUND, &attempt->input, ret_error);

	attempt->arrival =
		settling_arrival(attempt->settings, attempt->waiting, attempt->input, timer_now());
	return r;
}

static void start_archive(struct attempt *attempt, const struct place *place)
{
	if (settling_arrival(attempt->settings, attempt->waiting, NULL, timer_now()) !=
	    ARRIVAL_SETTLED) {
		hold_until_quiet(attempt);
		return;
	}
	intake_reunite_archive(attempt->context, place);
	drop(attempt);
}

static void start_file(struct attempt *attempt, const struct place *place)
{
	const enum file_kind kind = attempt->sighting.file.kind;
	/* Such as a lock or an uploader's "done", which the engine would call truncated. */
	const bool is_marker = attempt->sighting.file.size_bytes == 0 &&
			       !is_named_like_a_recording(attempt, place->name);
	g_autofree char *error = NULL;
	const int r = open_input(attempt, place, &error);

	/* It settled before its first verdict, and is the same file still. */
	if (attempt->row->state == ROW_RECHECK &&
	    attempt->row->archive_stamp == attempt->sighting.archive.stamp)
		attempt->arrival = ARRIVAL_SETTLED;

	if (r == -ENOENT || r == -EISDIR)
		hold(attempt, timer_now() + RETRY_USEC);
	else if (is_shortage(r))
		put_off(attempt, error);
	else if (attempt->arrival != ARRIVAL_SETTLED &&
		 (r < 0 || is_marker || settling_is_draft(place->name)))
		hold_until_quiet(attempt);
	else if (kind == FILE_SYMLINK)
		ignore(attempt, "symbolic links are not followed");
	else if (kind == FILE_SPECIAL)
		ignore(attempt, "not a regular file");
	else if (r < 0)
		fail(attempt, place, ROW_UNREADABLE, error);
	else if (is_marker)
		ignore(attempt, "it is empty, and not named like a recording");
	else if (attempt->row->starts >= MAX_INTERRUPTED_STARTS)
		fail(attempt, place, ROW_JUDGED,
		     "the daemon died " G_STRINGIFY(
			     MAX_INTERRUPTED_STARTS) " times while checking it");
	else
		start_worker(attempt);
}

static struct row *first_row(const struct place *place, uint64_t stamp)
{
	struct row *row = g_new(struct row, 1);

	*row = (struct row){ .stamp = stamp,
			     .path = g_strdup(place->path),
			     .origin = sorter_origin(place->spool, place->path),
			     .state = ROW_STARTED,
			     .arrived_usec = (uint64_t)g_get_real_time() };
	return row;
}

/* The queue only holds hints. The file and the ledger, as they are now, decide. */
static void start_at(struct attempt *attempt, const struct place *place)
{
	struct context *context = attempt->context;
	const struct sighting *sighting = &attempt->sighting;

	attempt->spool = place->spool;
	if (sighting->file.kind == FILE_REGULAR && input_is_archive_name(place->name)) {
		start_archive(attempt, place);
	} else if (intake_find_row(context, place, sighting->file.stamp, &attempt->row) < 0) {
		hold(attempt, timer_now());
	} else if (!intake_needs_verdict(place, sighting, attempt->row)) {
		drop(attempt);
	} else {
		attempt->row_is_new = !attempt->row;
		if (attempt->row_is_new)
			attempt->row = first_row(place, sighting->file.stamp);
		start_file(attempt, place);
	}
}

struct attempt *attempt_start(struct context *context, struct waiting *waiting,
			      attempt_ended_fn *ended, void *owner)
{
	AUTO(attempt) attempt = g_new(struct attempt, 1);
	g_autofree char *path = g_strdup(waiting->path);
	g_autofree char *enclosing = intake_enclosing_recording(context->settings, path);
	AUTO_PLACE(place);

	*attempt = (struct attempt){ .context = context,
				     .settings = settings_ref(context->settings),
				     .waiting = waiting,
				     .ended = ended,
				     .owner = owner };

	int r = place_open(attempt->settings, enclosing ? enclosing : path, &place);
	if (r == 0)
		r = sighting_take(&place, &attempt->sighting);
	if (r == 0)
		sighting_notice(&attempt->sighting, context->queue, place.path, HINT_SEEN);
	queue_take(waiting);

	/* If it is still there despite an error, the next scan brings it back. */
	if (r < 0 || enclosing || attempt->sighting.file.kind == FILE_FOLDER)
		drop(attempt);
	else
		start_at(attempt, &place);
	return attempt->check_task ? g_steal_pointer(&attempt) : NULL;
}
