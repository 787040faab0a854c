/* The operator's names for where a recording came from, and the path patterns that give them. */
#ifndef PERFVET_CONFIG_LABELS_H
#define PERFVET_CONFIG_LABELS_H

#include <glib.h>
#include <stdbool.h>

#define LABEL_NAME_RULE "use up to 32 lower-case letters, digits and underscores, a letter first"

/* A valid name also makes a valid journal field. */
bool label_name_valid(const char *name);

/* An empty table that owns its names and values. */
GHashTable *labels_new(void);

/* Copies `more`, which may be NULL, over `labels`. */
void labels_merge(GHashTable *labels, GHashTable *more);

/* The names, sorted. Free the list with g_list_free(). */
GList *labels_names(GHashTable *labels);

int label_pattern_verify(const char *pattern, char **ret_error);

/* Adds what a verified pattern finds in the whole path, or in its leading folders. */
void label_pattern_match(const char *pattern, const char *path, GHashTable *labels);

#endif
