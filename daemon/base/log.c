#include "base/log.h"

#include <stdio.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/escape.h"

G_GNUC_PRINTF(2, 0)
static void write_line(const char *priority, const char *format, va_list arguments)
{
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	g_autofree char *line = escape_text(message);

	fprintf(stderr, "%s%s\n",
		g_log_writer_is_journald(STDERR_FILENO) ? priority : "perfvet: ", line);
}

void log_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line(SD_WARNING, format, arguments);
	va_end(arguments);
}

void log_news(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line(SD_INFO, format, arguments);
	va_end(arguments);
}
