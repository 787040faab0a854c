/* Keeps text from a recording or a file name from acting as anything but text. */
#ifndef PERFVET_BASE_ESCAPE_H
#define PERFVET_BASE_ESCAPE_H

/* Valid UTF-8, with each stray byte written as \xNN. Free it. */
char *escape_utf8(const char *text);

/*
 * The same, and one printable line: control characters, line separators and the marks that reorder
 * text become \xNN or \uNNNN. For terminals and the journal. Free it.
 */
char *escape_text(const char *text);

/* One line of JSON in valid UTF-8, with those same characters as JSON's own escapes. Free it. */
char *escape_json(const char *json);

#endif
