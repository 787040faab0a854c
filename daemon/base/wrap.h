/* Breaks text into lines between words. */
#ifndef PERFVET_BASE_WRAP_H
#define PERFVET_BASE_WRAP_H

#include <glib.h>
#include <stdio.h>

/* The terminal's width; 0 if the stream is none. */
size_t wrap_columns(FILE *stream);

/*
 * Appends one line of valid UTF-8 and a newline to `page`, whose own last line may have begun.
 * Further lines start with `indent` spaces. It never breaks inside `code`, so that a command can be
 * copied. Colour takes up no columns, and 0 columns means no limit.
 */
void wrap_line(GString *page, const char *line, size_t indent, size_t columns);

#endif
