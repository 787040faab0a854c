/* Settings as a tree of text, whether they come from YAML or from flags. */
#ifndef PERFVET_CONFIG_DOCUMENT_H
#define PERFVET_CONFIG_DOCUMENT_H

#include <glib.h>
#include <stdbool.h>

#include "base/cleanup.h"
#include "base/each.h"

enum node_kind {
	NODE_EMPTY,
	NODE_SCALAR,
	NODE_LIST,
	NODE_MAP,
};

struct node {
	enum node_kind kind;
	const struct document *document;
	char *origin; /* how errors point at it: "FILE:LINE: KEY" or "--FLAG" */
	char *text; /* of a scalar */
	char *warning; /* see node_warn() */
	GPtrArray *keys; /* of a map: scalars */
	GPtrArray *values; /* of a list or a map */
	size_t weight; /* the nodes under it, counting an alias as all that it stands for */
};

struct document {
	char *base_dir; /* where relative paths start */
	bool from_flags;
	struct node *top;
	GPtrArray *nodes; /* owns them */
};

/* Its top node is empty. */
struct document *document_new(const char *base_dir);
void document_free(struct document *document);
DEFINE_AUTO(document)

/* The document owns the node. `text` is NULL unless it is a scalar. */
struct node *document_add(struct document *document, enum node_kind kind, const char *origin,
			  const char *text);

/* `key` is NULL for a list. */
void node_append(struct node *parent, struct node *key, struct node *value);

/* NULL if `map` lacks the key or is no map. */
struct node *node_member(const struct node *map, const char *key);

/* A lone value reads as a list of one, and an empty node or NULL as a list of none. */
size_t node_item_count(const struct node *node);
const struct node *node_item(const struct node *node, size_t index);
#define FOR_EACH_ITEM(item, list) \
	FOR_EACH_UNDER(node_item_count(list), const struct node, item, node_item(list, item##_at))

/* Sets an error that points at the node. Returns -EINVAL. */
int node_fail(const struct node *node, char **ret_error, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* If `r` says that reading the node's text failed, makes that error point at the node. */
int node_blame(const struct node *node, int r, char **ret_error);
/* Keeps a warning that points at the node. A node that is read several times gets only one. */
void node_warn(const struct node *node, const char *message);

/* Appends the warnings to an array of strings, in the order of their nodes. */
void document_list_warnings(const struct document *document, GPtrArray *strings);

/* Fails unless the node is of that kind. An empty node passes for a map. */
int node_expect(const struct node *node, enum node_kind kind, char **ret_error);

#endif
