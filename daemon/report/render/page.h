/* The report as one HTML page that has no script and loads nothing. */
#ifndef PERFVET_REPORT_RENDER_PAGE_H
#define PERFVET_REPORT_RENDER_PAGE_H

#include "report/stats/tree.h"

/* Shows the first `top` of each list. Free it. */
char *page_render(json_object *report, size_t top);

#endif
