#include "cli/progress.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/number.h"

#define REDRAW_USEC (100 * G_TIME_SPAN_MILLISECOND)
#define LOG_USEC (10 * G_TIME_SPAN_SECOND)
#define LONGEST_NAME 40
#define ERASE_LINE "\r\033[K"

void progress_init(struct progress *progress)
{
	const bool terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;

	*progress = (struct progress){
		.terminal = terminal,
		.next_usec = g_get_monotonic_time() + (terminal ? G_TIME_SPAN_SECOND : LOG_USEC),
	};
}

void progress_show(struct progress *progress, const char *path, double fraction, size_t done,
		   size_t total)
{
	const int64_t now_usec = g_get_monotonic_time();

	if (now_usec < progress->next_usec)
		return;

	/* A line that wraps cannot be erased. */
	g_autofree char *base = g_path_get_basename(path);
	g_autofree char *escaped = escape_text(base);
	g_autofree char *name =
		g_utf8_substring(escaped, 0, MIN(g_utf8_strlen(escaped, -1), LONGEST_NAME));
	g_autofree char *place =
		total > 1 ? g_strdup_printf(" (%s of %s)", number_format(done + 1).text,
					    number_format(total).text)
			  : NULL;

	fprintf(stderr, "%sperfvet: checking %s%s: %s%s", progress->terminal ? ERASE_LINE : "",
		name, place ?: "", percent_format(floor(100 * fraction)).text,
		progress->terminal ? "" : "\n");
	progress->showing = progress->terminal;
	progress->next_usec = now_usec + (progress->terminal ? REDRAW_USEC : LOG_USEC);
}

void progress_clear(struct progress *progress)
{
	if (progress->showing)
		fputs(ERASE_LINE, stderr);
	progress->showing = false;
}
