/* Messages for the user that are not findings. */
#ifndef PERFVET_BASE_LOG_H
#define PERFVET_BASE_LOG_H

#include <glib.h>

/*
 * Writes "perfvet: MESSAGE" to stderr as one escaped line. Where stderr is the journal, which adds
 * the name itself, the first is a warning and the second is not.
 */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_news(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* For the daemon. From now on, lines that stderr does not take at once are dropped and counted. */
void log_never_block(void);

#endif
