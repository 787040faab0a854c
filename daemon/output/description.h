/* A summary's figures in words: the end of its line, and the lines of `check --verbose`. */
#ifndef PERFVET_OUTPUT_DESCRIPTION_H
#define PERFVET_OUTPUT_DESCRIPTION_H

#include <glib.h>
#include <json.h>

/* For lists with commas: adds an item, or the entry's count unless it is 0. */
void description_add(GString *list, const char *format, ...) G_GNUC_PRINTF(2, 3);
void description_add_count(GString *list, json_object *entry, const char *key, const char *one,
			   const char *many);

/* "1,319 samples, 74% of stacks reach main, 99% of samples named". It is not escaped. Free it. */
char *description_figures(json_object *summary);

/* Gets each line, not escaped. The label is empty on a line that continues a list. */
typedef void description_line_fn(void *context, const char *label, const char *text);

void description_lines(json_object *summary, description_line_fn *put_line, void *context);

#endif
