/* A report for people. Both forms show the first `top` of each list. */
#ifndef PERFVET_REPORT_RENDER_RENDER_H
#define PERFVET_REPORT_RENDER_RENDER_H

#include <stdio.h>

#include "report/stats/tree.h"

/* One HTML page that has no script and loads nothing. Free it. */
char *page_render(json_object *report, size_t top);

void terminal_print_report(FILE *stream, json_object *report, size_t top, bool with_groups);

/* A line for each: the build-id, how many recordings lack it, and its path, between tabs. */
void terminal_print_missing_images(FILE *stream, json_object *report);

#endif
