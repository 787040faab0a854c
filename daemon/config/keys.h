/* Fills a structure from a map of the document, by a table of its keys. */
#ifndef PERFVET_CONFIG_KEYS_H
#define PERFVET_CONFIG_KEYS_H

#include "config/document.h"
#include "config/names.h"

/* A table ends with a NULL name. */
struct key {
	const char *name;
	/* NULL for a key that the caller reads itself. */
	int (*read)(const struct node *value, void *member, char **ret_error);
	size_t offset; /* of the member */
};

/* Fails unless `map` is a map whose keys are all in `keys` or in `more_keys`, which may be NULL. */
int keys_verify(const struct node *map, const struct key *keys, const struct key *more_keys,
		char **ret_error);

/* Reads, in the table's order, those of its keys that have a value in `map`. */
int keys_apply(const struct node *map, const struct key *keys, void *target, char **ret_error);

/* Readers for struct key. Those that read into a string free the old one. */
int key_text(const struct node *value, void *text, char **ret_error);
int key_flag(const struct node *value, void *flag, char **ret_error);
int key_duration(const struct node *value, void *usec, char **ret_error);
/* Makes it absolute, and expands a leading ~/. */
int key_path(const struct node *value, void *path, char **ret_error);
/* Adds to a GHashTable of strings. */
int key_labels(const struct node *value, void *labels, char **ret_error);

/* Helpers for readers. `choice` points to an int or an enum. */
int key_choice(const struct node *value, const struct name *table, const char *what, void *choice,
	       char **ret_error);
/* Fills an array of strings anew with the items of a list, as `read` gives them. */
int key_each(const struct node *list, int (*read)(const struct node *, void *, char **),
	     GPtrArray *strings, char **ret_error);

#endif
