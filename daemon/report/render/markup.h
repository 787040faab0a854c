/* A page while it is being written. */
#ifndef PERFVET_REPORT_RENDER_MARKUP_H
#define PERFVET_REPORT_RENDER_MARKUP_H

#include "report/render/wording.h"

struct markup {
	GString *html;
	GStringChunk *strings;
	json_object *report;
	size_t top;
};

extern const char markup_style[];

/* The only way onto the page: the format is markup, and every argument is escaped. */
void markup_add(struct markup *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Says how many of a list were left out, if any were. */
void markup_add_more(struct markup *page, uint64_t count);

#endif
