/*
 * Where entries come from. Each function adds all that it can read, says on stderr what it could
 * not, and then returns a negative errno.
 */
#ifndef PERFVET_REPORT_READ_SOURCE_H
#define PERFVET_REPORT_READ_SOURCE_H

#include "report/read/fleet.h"

/* JSON Lines from perfvet or from `journalctl -o json`; "-" is standard input. */
int source_read_jsonl(struct fleet *fleet, const char *path);

/* The journal files in a folder and in the folders in it, or one; NULL for this machine's. */
int source_read_journals(struct fleet *fleet, const char *path);

/* Past this many, one file's faults are only counted. */
#define SOURCE_FAULTS_SHOWN 5

#endif
