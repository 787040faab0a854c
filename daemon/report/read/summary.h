/* Turns a summary's fields into a recording. */
#ifndef PERFVET_REPORT_READ_SUMMARY_H
#define PERFVET_REPORT_READ_SUMMARY_H

#include "report/read/fleet.h"

/* Fills in all but the keys and the times. Returns NULL and an error, or something to g_free(). */
struct recording *summary_read(struct fleet *fleet, const struct fields *fields, char **ret_error);

/* The check's place in fleet.checks, or -EBADMSG and an error. */
int summary_check_number(struct fleet *fleet, const char *id, char **ret_error);

#endif
