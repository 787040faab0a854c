/* For the commands in remedies, which users paste into a shell. The strings last as the run does.
 */
#ifndef PERFVET_COMMAND_H
#define PERFVET_COMMAND_H

#include <perfvet/check.h>

/* `text` as one quoted word. Every argument that is not a constant needs this. */
PV_EXPORT const char *pv_shell_quote(struct pv_run *run, const char *text);

/*
 * The recording's path as one word, or RECORDING for a stream. Put an option after it, as in
 * "-i %s -o new.data", and the daemon will correct it when it moves the file.
 */
PV_EXPORT const char *pv_recording_argument(struct pv_run *run);

#endif
