/* Turns a summary's fields into a recording. */
#ifndef PERFVET_REPORT_READ_SUMMARY_H
#define PERFVET_REPORT_READ_SUMMARY_H

#include "report/read/fleet.h"

/* Fills in all but the keys and the times. Returns NULL and an error, or a new recording. */
struct recording *summary_read(struct fleet *fleet, const struct fields *fields, char **ret_error);
void recording_free(void *recording);

/* The check's place in fleet.checks, or -EBADMSG and an error. */
int summary_check_number(struct fleet *fleet, const char *id, char **ret_error);

/* Its place in fleet.reasons. `check` is NULL for why a whole recording could not be judged. */
uint32_t reason_number(struct fleet *fleet, const char *check, const char *text);

#endif
