/* The report for a terminal. */
#ifndef PERFVET_REPORT_PRINT_H
#define PERFVET_REPORT_PRINT_H

#include <stdio.h>

#include "report/tree.h"

/* Shows the first `top` of each list. */
void print_report(FILE *stream, json_object *report, size_t top, bool with_groups);

/* A line for each: the build-id, how many recordings lack it, and its path, between tabs. */
void print_missing_images(FILE *stream, json_object *report);

#endif
