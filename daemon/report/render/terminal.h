/* The report for a terminal. */
#ifndef PERFVET_REPORT_RENDER_TERMINAL_H
#define PERFVET_REPORT_RENDER_TERMINAL_H

#include <stdio.h>

#include "report/stats/tree.h"

/* Shows the first `top` of each list. */
void terminal_print_report(FILE *stream, json_object *report, size_t top, bool with_groups);

/* A line for each: the build-id, how many recordings lack it, and its path, between tabs. */
void terminal_print_missing_images(FILE *stream, json_object *report);

#endif
