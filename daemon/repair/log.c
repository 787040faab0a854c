#include "repair/log.h"

#include "base/number.h"

struct repair_log *repair_log_new(void)
{
	return g_new0(struct repair_log, 1);
}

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

G_GNUC_PRINTF(5, 0)
static void add_note(struct repair_log *log, bool fixed, const char *cause, uint64_t count,
		     const char *format, va_list arguments)
{
	if (count == 0)
		return;

	/* Each cause is noted once, whatever the recording holds. */
	g_assert(log->note_count < REPAIR_MAX_NOTES);
	log->notes[log->note_count++] =
		(struct repair_note){ fixed, g_strdup(cause), g_strdup_vprintf(format, arguments),
				      count };
}

void repair_log_change(struct repair_log *log, const char *cause, uint64_t count,
		       const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(log, true, cause, count, format, arguments);
	va_end(arguments);
}

void repair_log_loss(struct repair_log *log, const char *cause, uint64_t count, const char *format,
		     ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(log, false, cause, count, format, arguments);
	va_end(arguments);
}

void repair_log_count(struct repair_log *log, const char *cause, uint64_t count, const char *what)
{
	repair_log_change(log, cause, count, "%s: %s", what, number_format(count).text);
}
