#include "repair/log.h"

#include "base/format.h"
#include "base/number.h"

void repair_log_free(struct repair_log *log)
{
	if (!log)
		return;

	for (size_t i = 0; i < log->note_count; i++) {
		g_free(log->notes[i].cause);
		g_free(log->notes[i].message);
	}
	g_free(log->error);
	g_free(log);
}

/* Takes over the message. */
static void add_note(struct repair_log *log, bool fixed, const char *cause, uint64_t count,
		     char *message)
{
	/* Each cause is noted once, whatever the recording holds. */
	g_assert(log->note_count < REPAIR_MAX_NOTES);
	log->notes[log->note_count++] =
		(struct repair_note){ fixed, g_strdup(cause), message, count };
}

void repair_log_change(struct repair_log *log, const char *cause, uint64_t count,
		       const char *format, ...)
{
	if (count > 0)
		add_note(log, true, cause, count, FORMAT_ARGUMENTS(format));
}

void repair_log_loss(struct repair_log *log, const char *cause, uint64_t count, const char *format,
		     ...)
{
	if (count > 0)
		add_note(log, false, cause, count, FORMAT_ARGUMENTS(format));
}

void repair_log_count(struct repair_log *log, const char *cause, uint64_t count, const char *what)
{
	repair_log_change(log, cause, count, "%s: %s", what, number_format(count).text);
}
