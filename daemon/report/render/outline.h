/* The body of a report, which the text and the page show in the same words and order. */
#ifndef PERFVET_REPORT_RENDER_OUTLINE_H
#define PERFVET_REPORT_RENDER_OUTLINE_H

#include "report/render/wording.h"

struct detail {
	const char *label;
	const char *name; /* of a culprit, or NULL */
	const char *text; /* if it is NULL, the detail is left out */
	void (*chart)(struct draft *page, json_object *figures); /* or NULL */
	json_object *figures;
};

/* A section has paragraphs, items with their details, and rows. A NULL paragraph is left out. */
struct form {
	void (*section)(struct draft *draft, const char *id, const char *heading);
	void (*paragraph)(struct draft *draft, const char *text);
	void (*item)(struct draft *draft, const char *name, const char *tone, const char *text);
	void (*detail)(struct draft *draft, struct detail detail);
	void (*row)(struct draft *draft, uint64_t recordings, const char *text);
};

void outline_write(struct draft *draft);

#endif
