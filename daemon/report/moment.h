/* Points in time, as microseconds since the epoch. */
#ifndef PERFVET_REPORT_MOMENT_H
#define PERFVET_REPORT_MOMENT_H

#include <stdbool.h>
#include <stdint.h>

/* What `journalctl --since` takes, and RFC 3339. Without a zone, a time is local. */
int moment_parse(const char *text, uint64_t now_usec, uint64_t *ret_usec, char **ret_error);

/* A span as systemd.time(7) writes it, such as "2 days" or "1h 30min". */
int moment_parse_span(const char *text, uint64_t *ret_usec, char **ret_error);

/* RFC 3339 only. */
bool moment_from_json(const char *text, uint64_t *ret_usec);

#endif
