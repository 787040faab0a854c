/* What the parts of the page have in common. */
#ifndef PERFVET_REPORT_RENDER_MARKUP_H
#define PERFVET_REPORT_RENDER_MARKUP_H

#include "report/render/wording.h"

extern const char markup_style[];

/* The only way onto the page: the format is markup, and every argument is escaped. */
void markup_add(struct draft *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
