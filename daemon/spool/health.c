#include "spool/health.h"

#include <systemd/sd-daemon.h>

#include "base/each.h"
#include "base/escape.h"
#include "base/log.h"
#include "base/number.h"
#include "output/metrics.h"
#include "spool/ledger.h"
#include "spool/outbox.h"
#include "spool/queue.h"
#include "spool/timer.h"

static double whole_seconds(uint64_t usec)
{
	const uint64_t seconds = usec / G_USEC_PER_SEC;

	return (double)seconds;
}

static void measure_spool(struct context *context, const char *spool)
{
	const uint64_t now_usec = timer_now();
	uint64_t oldest_usec, last_usec;

	metrics_set(context->metrics, METRIC_WAITING, spool,
		    queue_measure(context->queue, spool, &oldest_usec));
	metrics_set(context->metrics, METRIC_OLDEST_WAITING, spool,
		    whole_seconds(now_usec - MIN(oldest_usec, now_usec)));
	if (ledger_last_recording(context->ledger, spool, &last_usec) == 0)
		metrics_set(context->metrics, METRIC_LAST_RECORDING, spool,
			    whole_seconds(last_usec));
}

static void publish_metrics(struct health *health, struct context *context, uint64_t unsent)
{
	const struct settings *settings = context->settings;

	FOR_EACH_POINTER (const struct spool_settings, spool, settings->spools)
		measure_spool(context, spool->path);
	metrics_set(context->metrics, METRIC_UNSENT, NULL, (double)unsent);
	metrics_set(context->metrics, METRIC_LEDGER_UP, NULL, !ledger_fault(context->ledger));

	const int r = metrics_write(context->metrics, settings->metrics_file);
	if (r < 0 && !health->metrics_failing)
		log_line("cannot write the metrics to %s: %s", settings->metrics_file,
			 g_strerror(-r));
	health->metrics_failing = r < 0;
}

static char *describe(const struct context *context, unsigned running, uint64_t unsent)
{
	const unsigned waiting = queue_length(context->queue) - running;

	if (ledger_fault(context->ledger)) {
		g_autofree char *fault = escape_text(ledger_fault(context->ledger));

		return g_strdup_printf("Paused, as the ledger fails: %s", fault);
	}
	if (running == 0 && waiting == 0 && unsent == 0)
		return g_strdup("Idle");
	return g_strdup_printf("%s being checked, %s waiting, %s to be sent%s",
			       number_format(running).text, number_format(waiting).text,
			       number_format(unsent).text,
			       outbox_is_stalled(context->outbox) ? " when the sink is back" : "");
}

void health_publish(struct health *health, struct context *context, unsigned running)
{
	uint64_t unsent = 0;

	(void)ledger_count_unsent(context->ledger, &unsent);
	if (context->settings->metrics_file)
		publish_metrics(health, context, unsent);

	char *line = describe(context, running, unsent);
	if (g_strcmp0(line, health->line) != 0)
		(void)sd_notifyf(false, "STATUS=%s", line);
	g_free(health->line);
	health->line = line;
}

void health_done(struct health *health)
{
	g_clear_pointer(&health->line, g_free);
}
