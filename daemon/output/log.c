#include "output/log.h"

#include <stdio.h>

#include "output/escape.h"

void log_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *line = escape_text(message);

	fprintf(stderr, "perfvet: %s\n", line);
}
