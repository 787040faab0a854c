/* The page's pictures. They are plain boxes and tables, so they reflow and their text is text. */
#ifndef PERFVET_REPORT_RENDER_CHART_H
#define PERFVET_REPORT_RENDER_CHART_H

#include "report/render/markup.h"

/* Whole sections. */
void chart_statuses(struct draft *page);
void chart_heat_map(struct draft *page);

/* `object` has the "series" of a share. If it is a drop, the bars within that stand out. */
void chart_share(struct draft *page, json_object *object);
void chart_trend(struct draft *page, json_object *trend);
void chart_rate(struct draft *page, json_object *rate);

#endif
