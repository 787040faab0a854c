#include "base/log.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/format.h"
#include "base/nonblocking.h"

/* There is one stderr for the whole process. */
static struct {
	bool never_block;
	unsigned dropped_lines;
} log_state; // NOLINT(*-non-const-global-variables)

void log_never_block(void)
{
	log_state.never_block = true;
}

static bool try_to_write(const char *prefix, const char *line)
{
	g_autofree char *text = g_strconcat(prefix, line, "\n", NULL);
	ssize_t written = 0;

	for (const char *rest = text; *rest && written >= 0; rest += MAX(written, 0))
		written = write_nonblocking(STDERR_FILENO, rest, strlen(rest));
	return written >= 0;
}

static void write_or_drop(const char *prefix, const char *line)
{
	if (log_state.dropped_lines > 0) {
		g_autofree char *note =
			g_strdup_printf("lines were dropped while the log could not be written: %u",
					log_state.dropped_lines);

		if (try_to_write(prefix, note))
			log_state.dropped_lines = 0;
	}
	log_state.dropped_lines += !try_to_write(prefix, line);
}

static void write_line(const char *priority, const char *message)
{
	g_autofree char *line = escape_text(message);
	const char *prefix = g_log_writer_is_journald(STDERR_FILENO) ? priority : "perfvet: ";

	if (log_state.never_block)
		write_or_drop(prefix, line);
	else
		fprintf(stderr, "%s%s\n", prefix, line);
}

void log_line(const char *format, ...)
{
	g_autofree char *message = FORMAT_ARGUMENTS(format);

	write_line(SD_WARNING, message);
}

void log_news(const char *format, ...)
{
	g_autofree char *message = FORMAT_ARGUMENTS(format);

	write_line(SD_INFO, message);
}
