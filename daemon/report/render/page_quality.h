/* The page's account of the shares of stacks rooted and samples named. */
#ifndef PERFVET_REPORT_RENDER_PAGE_QUALITY_H
#define PERFVET_REPORT_RENDER_PAGE_QUALITY_H

#include "report/render/markup.h"

/* A line for each drop, for the top of the page. */
void page_add_drop_alerts(struct markup *page);

/* Adds nothing if no recording has either share. */
void page_add_quality(struct markup *page);

#endif
