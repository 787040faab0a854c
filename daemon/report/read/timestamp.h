/* Parses points in time into microseconds since the epoch. */
#ifndef PERFVET_REPORT_READ_TIMESTAMP_H
#define PERFVET_REPORT_READ_TIMESTAMP_H

#include <stdbool.h>
#include <stdint.h>

/* What `journalctl --since` takes, and RFC 3339. Without a zone, a time is local. */
int timestamp_parse(const char *text, uint64_t now_usec, uint64_t *ret_usec, char **ret_error);

/* A span as systemd.time(7) writes it, such as "2 days" or "1h 30min". */
int timestamp_parse_duration(const char *text, uint64_t *ret_usec, char **ret_error);

/* RFC 3339 only. */
bool timestamp_from_json(const char *text, uint64_t *ret_usec);

#endif
