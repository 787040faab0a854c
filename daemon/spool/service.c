#include "spool/service.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/each.h"
#include "base/format.h"
#include "base/log.h"
#include "output/journal.h"
#include "output/metrics.h"
#include "spool/dispatcher.h"
#include "spool/health.h"
#include "spool/outbox.h"
#include "spool/queue.h"
#include "spool/scanner.h"
#include "spool/timer.h"
#include "spool/verdict_store.h"
#include "worker/opener.h"
#include "worker/sandbox.h"

#define TICK_USEC ((uint64_t)G_TIME_SPAN_SECOND)

struct service {
	struct context context;
	service_load_fn *load;
	const void *load_argument;
	enum sink sink; /* never SINK_AUTO */
	struct scanner *scanner;
	struct dispatcher *dispatcher;
	sd_event_source *tick;
	struct health health;
	bool paused; /* the ledger's fault has been reported */
};

static void service_free(struct service *service)
{
	if (!service)
		return;

	struct context *context = &service->context;

	sd_event_source_disable_unref(service->tick);
	scanner_free(service->scanner);
	dispatcher_free(service->dispatcher);
	verdict_store_done(context);
	outbox_free(context->outbox);
	queue_free(context->queue);
	metrics_free(context->metrics);
	ledger_free(context->ledger);
	opener_pool_free(context->openers);
	sandbox_free(context->sandbox);
	settings_free(context->settings);
	sd_event_unref(context->event);
	health_done(&service->health);
	g_free(service);
}
DEFINE_AUTO(service)

static void recover_ledger(struct service *service)
{
	struct context *context = &service->context;
	g_autofree char *fault = g_strdup(ledger_fault(context->ledger));
	const bool removed = ledger_was_removed(context->ledger);
	const int r = ledger_recover(context->ledger);

	if (r <= 0 && !service->paused && !(r == 0 && removed))
		log_line("cannot write the ledger %s: %s; recordings wait until it can be written",
			 ledger_path(context->ledger),
			 removed && r < 0 ? ledger_fault(context->ledger) : fault);
	service->paused = r < 0;
	if (r < 0)
		return;

	if (r == 0 && removed)
		log_line("the ledger %s was removed, and has been written again from memory",
			 ledger_path(context->ledger));
	else if (r == 0)
		log_news("the ledger can be written again");
	outbox_resume(context->outbox, r == 1);
	verdict_store_flush(context);
	scanner_reset(service->scanner);
}

static int on_tick(sd_event_source *timer, G_GNUC_UNUSED uint64_t usec, void *data)
{
	struct service *service = data;
	struct context *context = &service->context;

	ledger_check_location(context->ledger);
	if (ledger_fault(context->ledger))
		recover_ledger(service);
	else if (ledger_was_visited(context->ledger)) /* by `perfvet recheck` */
		scanner_reset(service->scanner);
	if (queue_wants_scan(context->queue))
		scanner_rescan(service->scanner);
	scanner_check_spools(service->scanner);
	health_publish(&service->health, context, dispatcher_running(service->dispatcher));
	timer_set(timer, timer_now() + TICK_USEC);
	return 0;
}

/* A spool that is missing is waited for, since it may be a mount that comes later. */
static int prepare_spools(const struct settings *settings, char **ret_error)
{
	FOR_EACH_POINTER (const struct spool_settings, spool, settings->spools) {
		const char *path = spool->path;
		struct stat st;

		if (strcmp(path, settings->state_dir) == 0)
			return FAIL(ret_error, -EINVAL,
				    "%s cannot be both a spool and the state directory", path);
		if (strcmp(path, SETTINGS_DEFAULT_SPOOL) == 0)
			(void)mkdir(path, 0777);
		if (stat(path, &st) == 0 && !S_ISDIR(st.st_mode))
			return FAIL(ret_error, -ENOTDIR, "the spool %s is not a directory", path);
	}
	return 0;
}

static int load_settings(const struct service *service, struct settings **ret, char **ret_error)
{
	const struct settings *old = service->context.settings;
	AUTO(settings) settings = NULL;

	int r = service->load(service->load_argument, &settings, ret_error);
	if (r < 0)
		return r;
	if (old &&
	    (strcmp(old->state_dir, settings->state_dir) != 0 || old->sink != settings->sink))
		return FAIL(ret_error, -EINVAL, "changing state_dir or sink takes a restart");
	r = prepare_spools(settings, ret_error);
	if (r == 0)
		*ret = g_steal_pointer(&settings);
	return r;
}

static void start_watching(struct service *service)
{
	const struct settings *settings = service->context.settings;

	FOR_EACH_POINTER (const struct spool_settings, spool, settings->spools)
		metrics_add_spool(service->context.metrics, spool->path);
	scanner_check_spools(service->scanner);
	/* A script may wait for this line before it delivers, so it follows the watches. */
	FOR_EACH_POINTER (const struct spool_settings, spool, settings->spools)
		log_news("watching %s", spool->path);
}

static void change_settings(struct service *service, struct settings *settings)
{
	AUTO(settings) old = service->context.settings;

	service->context.settings = settings;
	FOR_EACH_POINTER (const struct spool_settings, spool, old->spools) {
		const char *path = spool->path;
		const struct spool_settings *kept = spool_containing(settings, path);

		if (kept && strcmp(kept->path, path) == 0)
			continue;
		scanner_leave(service->scanner, path);
		metrics_remove_spool(service->context.metrics, path);
	}
	scanner_reset(service->scanner);
	start_watching(service);
}

static int on_reload(G_GNUC_UNUSED sd_event_source *source,
		     G_GNUC_UNUSED const struct signalfd_siginfo *info, void *data)
{
	struct service *service = data;
	struct settings *settings = NULL;
	g_autofree char *error = NULL;

	(void)sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, timer_now());
	const int r = load_settings(service, &settings, &error);
	if (r == 0) {
		change_settings(service, settings);
		log_news("the configuration is reloaded");
	} else {
		log_line("the new configuration is rejected and the old one stays: %s", error);
		if (service->sink == SINK_JOURNAL && !outbox_is_stalled(service->context.outbox))
			journal_send_rejected_reload(error);
	}
	metrics_set(service->context.metrics, METRIC_RELOAD_OK, NULL, r == 0);
	(void)sd_notify(false, "READY=1");
	return 0;
}

static int on_stop(sd_event_source *source, G_GNUC_UNUSED const struct signalfd_siginfo *info,
		   G_GNUC_UNUSED void *data)
{
	(void)sd_notify(false, "STOPPING=1");
	return sd_event_exit(sd_event_source_get_event(source), 0);
}

static const struct {
	int number;
	sd_event_signal_handler_t handler;
} handled_signals[] = { { SIGHUP, on_reload }, { SIGTERM, on_stop }, { SIGINT, on_stop } };

/* Before anything slow, so that a signal during start-up waits for the loop. */
static void take_over_signals(void)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	for (size_t i = 0; i < G_N_ELEMENTS(handled_signals); i++)
		sigaddset(&blocked, handled_signals[i].number);
	sigprocmask(SIG_BLOCK, &blocked, NULL);

	/* A closed stdout is handled as an error, and file_has_writer() can draw a SIGIO. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGIO, SIG_IGN);
}

static int choose_sink(struct service *service, char **ret_error)
{
	service->sink = service->context.settings->sink;
	if (service->sink != SINK_AUTO && service->sink != SINK_JOURNAL)
		return 0;

	if (journal_is_present()) {
		log_news("findings go to the journal; see them with `journalctl -t perfvet`");
		service->sink = SINK_JOURNAL;
	} else if (service->sink == SINK_AUTO) {
		log_line("there is no journal at " JOURNAL_SOCKET ", so findings go to stdout");
		service->sink = SINK_TEXT;
	} else {
		return FAIL(ret_error, -ENOENT,
			    "the sink is the journal, but " JOURNAL_SOCKET
			    " is missing; start journald, or use --sink text or --sink json");
	}
	return 0;
}

static int build_loop(struct service *service)
{
	struct context *context = &service->context;
	int r = sd_event_new(&context->event);

	context->metrics = metrics_new();
	context->queue = queue_new();
	context->openers = opener_pool_new();
	for (size_t i = 0; r >= 0 && i < G_N_ELEMENTS(handled_signals); i++)
		r = sd_event_add_signal(context->event, NULL, handled_signals[i].number,
					handled_signals[i].handler, service);
	if (r >= 0)
		r = sd_event_set_watchdog(context->event, true);
	if (r >= 0)
		r = outbox_new(context, service->sink, &context->outbox);
	if (r >= 0)
		r = scanner_new(context, &service->scanner);
	if (r >= 0)
		r = dispatcher_new(context, &service->dispatcher);
	if (r >= 0)
		r = timer_new(context->event, on_tick, service, &service->tick);
	return r;
}

int service_run(service_load_fn *load, const void *argument, char **ret_error)
{
	AUTO(service) service = g_new0(struct service, 1);
	struct context *context = &service->context;

	service->load = load;
	service->load_argument = argument;
	take_over_signals();

	int r = load_settings(service, &context->settings, ret_error);
	if (r >= 0)
		r = sandbox_new(&context->sandbox, ret_error);
	if (r >= 0)
		r = choose_sink(service, ret_error);
	if (r >= 0)
		r = ledger_open(context->settings->state_dir, &context->ledger, ret_error);
	if (r < 0)
		return r;

	r = build_loop(service);
	if (r >= 0) {
		log_never_block();
		metrics_set(context->metrics, METRIC_RELOAD_OK, NULL, true);
		start_watching(service);
		(void)sd_notify(false, "READY=1");
		r = sd_event_loop(context->event);
	}
	return r < 0 ? FAIL(ret_error, r, "the event loop failed: %s", g_strerror(-r)) : r;
}
