/* The page's pictures. They are plain boxes and tables, so they reflow and their text is text. */
#ifndef PERFVET_REPORT_RENDER_CHART_H
#define PERFVET_REPORT_RENDER_CHART_H

#include "report/render/markup.h"

void chart_statuses(struct markup *page);

/* `object` has the "series" of a share. If it is a drop, the bars from its start on stand out. */
void chart_share(struct markup *page, enum share share, json_object *object);

void chart_trend(struct markup *page, json_object *check);
void chart_heat_map(struct markup *page);

#endif
