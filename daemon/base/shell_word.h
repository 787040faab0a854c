/* Arguments for the commands that perfvet suggests. Free the results. */
#ifndef PERFVET_BASE_SHELL_WORD_H
#define PERFVET_BASE_SHELL_WORD_H

/* One quoted word. It is printable, so that no output has to escape it and thereby change it. */
char *shell_quote(const char *text);

/* The same for a path, which is left bare if it can be, and cannot be taken for an option. */
char *shell_path(const char *path);

#endif
