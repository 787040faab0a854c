#include "spool/outbox.h"

#include "base/json_file.h"
#include "base/log.h"
#include "output/journal.h"
#include "output/jsonl.h"
#include "output/text.h"
#include "spool/ledger.h"
#include "spool/stdout_writer.h"
#include "spool/timer.h"
#include "verdict/entry.h"

/* Verdicts sent before asking for confirmation: the most that a crash can repeat. */
#define BATCH_LIMIT 16
/* At the default rate, a burst and 30 s of pacing stay under journald's default of 10,000. */
#define BURST_SECONDS 3
#define SHORTEST_RETRY_USEC ((uint64_t)G_TIME_SPAN_MILLISECOND)
#define LONGEST_RETRY_USEC ((uint64_t)G_TIME_SPAN_SECOND / 2)
#define SLOW_SINK_USEC ((uint64_t)5 * G_TIME_SPAN_SECOND)
#define SHUTDOWN_WAIT_USEC ((uint64_t)2 * G_TIME_SPAN_SECOND)

struct outbox {
	struct context *context;
	enum sink sink;
	struct journal *journal; /* NULL unless that is the sink */
	struct stdout_writer writer;
	sd_event_source *timer;
	bool idle;

	int64_t confirmed_id;
	int64_t sent_id;
	size_t sent_entries; /* of the verdict after sent_id */

	uint64_t paced_until_usec; /* when all that was sent would have gone at the set rate */
	uint64_t blocked_since_usec; /* 0 if the last try got through */
	bool stalled;
	bool finishing_old_text; /* the writer has a verdict from a ledger that is gone */
};

json_object *outbox_parse(const char *text)
{
	g_autoptr(json_object) entries = json_tokener_parse(text);

	FOR_EACH_ELEMENT (entry, entries)
		if (!json_object_is_type(entry, json_type_object))
			return NULL;
	return element_count(entries) ? g_steal_pointer(&entries) : NULL;
}

static int send_to_journal(struct outbox *outbox, json_object *entries)
{
	const struct settings *settings = outbox->context->settings;

	for (; outbox->sent_entries < json_object_array_length(entries); outbox->sent_entries++) {
		const int r = journal_send(outbox->journal,
					   json_object_array_get_idx(entries, outbox->sent_entries),
					   settings->registry);
		if (r < 0)
			return r;
		if (settings->journal_rate > 0)
			outbox->paced_until_usec = MAX(outbox->paced_until_usec, timer_now()) +
						   G_USEC_PER_SEC / settings->journal_rate;
	}
	outbox->sent_entries = 0;
	return 0;
}

static int send_to_stdout(struct outbox *outbox, json_object *entries)
{
	if (!outbox->writer.text) {
		const struct text_style style = { .colour = text_wants_colour(stdout) };
		FILE *stream = open_memstream(&outbox->writer.text, &outbox->writer.size);

		if (!stream)
			return -errno;
		if (outbox->sink == SINK_JSON)
			(void)jsonl_write(stream, entries);
		else
			(void)text_write(stream, entries, style);
		fclose(stream);
		outbox->writer.written = 0;
	}
	return stdout_writer_flush(&outbox->writer);
}

static int send_verdict(struct outbox *outbox, json_object *entries)
{
	return outbox->journal ? send_to_journal(outbox, entries) : send_to_stdout(outbox, entries);
}

static uint64_t next_send_usec(const struct outbox *outbox)
{
	const uint64_t burst_usec = BURST_SECONDS * G_TIME_SPAN_SECOND;

	return MAX(outbox->paced_until_usec, burst_usec) - burst_usec;
}

/* Sets `idle` if the ledger has no more. */
static int send_batch(struct outbox *outbox)
{
	for (unsigned i = 0; i < BATCH_LIMIT && next_send_usec(outbox) <= timer_now(); i++) {
		g_autofree char *text = NULL;
		int64_t id = 0;

		if (ledger_next_unsent(outbox->context->ledger, outbox->sent_id, &id, &text) < 0 ||
		    !text) {
			outbox->idle = true;
			break;
		}

		g_autoptr(json_object) entries = outbox_parse(text);
		if (!entries)
			log_line("a verdict in the ledger is damaged and cannot be sent; `perfvet "
				 "recheck` gives all of them again");
		const int r = entries ? send_verdict(outbox, entries) : 0;
		if (r < 0)
			return r;
		outbox->sent_id = id;
	}
	return 0;
}

static int confirm(struct outbox *outbox)
{
	if (outbox->sent_id == outbox->confirmed_id)
		return 0;

	const int r = outbox->journal ? journal_confirm(outbox->journal) : 0;
	if (r < 0)
		return r;

	outbox->confirmed_id = outbox->sent_id;
	/* If this fails, outbox_resume() makes up for it. */
	(void)ledger_mark_sent(outbox->context->ledger, outbox->confirmed_id);
	if (outbox->stalled)
		log_news("%s takes findings again", outbox->journal ? "journald" : "stdout");
	outbox->stalled = false;
	outbox->blocked_since_usec = 0;
	return 0;
}

static void retry_later(struct outbox *outbox, int r)
{
	const uint64_t now_usec = timer_now();

	if (outbox->blocked_since_usec == 0)
		outbox->blocked_since_usec = now_usec;

	const uint64_t blocked_usec = now_usec - outbox->blocked_since_usec;
	if (r != -EAGAIN) {
		/* journald may have lost what it had not confirmed, so that is sent again. */
		if (outbox->journal)
			outbox->sent_id = outbox->confirmed_id;
		outbox->sent_entries = 0;
	}
	if (!outbox->stalled && (r != -EAGAIN || blocked_usec >= SLOW_SINK_USEC)) {
		log_line("cannot send findings to %s: %s; they wait in the ledger",
			 outbox->journal ? "journald" : "stdout",
			 r == -EAGAIN ? "it is not reading" : g_strerror(-r));
		outbox->stalled = true;
	}
	outbox->idle = false;
	timer_set(outbox->timer,
		  now_usec + CLAMP(blocked_usec / 2, SHORTEST_RETRY_USEC, LONGEST_RETRY_USEC));
}

static int on_timer(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t usec, void *data)
{
	struct outbox *outbox = data;

	outbox->idle = false;
	int r = confirm(outbox);
	if (r == 0 && outbox->finishing_old_text) {
		r = stdout_writer_flush(&outbox->writer);
		outbox->finishing_old_text = r < 0;
	}
	if (r == 0)
		r = send_batch(outbox);
	if (r == 0)
		r = confirm(outbox);

	if (r < 0)
		retry_later(outbox, r);
	else if (!outbox->idle)
		timer_set(outbox->timer, MAX(next_send_usec(outbox), timer_now()));
	return 0;
}

int outbox_new(struct context *context, enum sink sink, struct outbox **ret)
{
	g_autofree struct outbox *outbox = g_new0(struct outbox, 1);
	const int r = timer_new(context->event, on_timer, outbox, &outbox->timer);

	if (r < 0)
		return r;
	outbox->context = context;
	outbox->sink = sink;
	outbox->journal = sink == SINK_JOURNAL ? journal_new() : NULL;
	*ret = g_steal_pointer(&outbox);
	return 0;
}

void outbox_free(struct outbox *outbox)
{
	if (!outbox)
		return;

	const uint64_t deadline_usec = timer_now() + SHUTDOWN_WAIT_USEC;
	while (confirm(outbox) == -EAGAIN && timer_now() < deadline_usec)
		g_usleep(SHORTEST_RETRY_USEC);

	sd_event_source_disable_unref(outbox->timer);
	journal_free(outbox->journal);
	stdout_writer_done(&outbox->writer);
	g_free(outbox);
}

void outbox_wake(struct outbox *outbox)
{
	if (outbox->idle)
		timer_set(outbox->timer, 0);
	outbox->idle = false;
}

void outbox_resume(struct outbox *outbox, bool rebuilt)
{
	if (rebuilt) {
		outbox->confirmed_id = 0;
		outbox->sent_id = 0;
		outbox->sent_entries = 0;
		outbox->finishing_old_text = outbox->writer.text != NULL;
	}
	(void)ledger_mark_sent(outbox->context->ledger, outbox->confirmed_id);
	outbox_wake(outbox);
}

bool outbox_is_stalled(const struct outbox *outbox)
{
	return outbox->stalled;
}
