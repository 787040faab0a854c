#include "config/document.h"

#include "base/format.h"

static void destroy_node(void *data)
{
	struct node *node = data;

	g_free(node->origin);
	g_free(node->text);
	g_free(node->warning);
	g_ptr_array_unref(node->keys);
	g_ptr_array_unref(node->values);
	g_free(node);
}

struct document *document_new(const char *base_dir)
{
	struct document *document = g_new0(struct document, 1);

	document->base_dir = g_strdup(base_dir);
	document->nodes = g_ptr_array_new_with_free_func(destroy_node);
	document->top = document_add(document, NODE_EMPTY, "the defaults", NULL);
	return document;
}

void document_free(struct document *document)
{
	if (!document)
		return;

	g_ptr_array_unref(document->nodes);
	g_free(document->base_dir);
	g_free(document);
}

struct node *document_add(struct document *document, enum node_kind kind, const char *origin,
			  const char *text)
{
	struct node *node = g_new(struct node, 1);

	*node = (struct node){
		.kind = kind,
		.document = document,
		.origin = g_strdup(origin),
		.text = g_strdup(text),
		.keys = g_ptr_array_new(),
		.values = g_ptr_array_new(),
		.weight = 1,
	};
	g_ptr_array_add(document->nodes, node);
	return node;
}

void node_append(struct node *parent, struct node *key, struct node *value)
{
	if (key)
		g_ptr_array_add(parent->keys, key);
	g_ptr_array_add(parent->values, value);
	parent->weight += value->weight;
}

struct node *node_member(const struct node *map, const char *key)
{
	for (size_t i = 0; i < map->keys->len; i++) {
		const struct node *name = map->keys->pdata[i];

		if (g_str_equal(name->text, key))
			return map->values->pdata[i];
	}
	return NULL;
}

size_t node_item_count(const struct node *node)
{
	if (!node || node->kind == NODE_EMPTY)
		return 0;
	return node->kind == NODE_LIST ? node->values->len : 1;
}

const struct node *node_item(const struct node *node, size_t index)
{
	return node->kind == NODE_LIST ? node->values->pdata[index] : node;
}

int node_fail(const struct node *node, char **ret_error, const char *format, ...)
{
	g_autofree char *message = FORMAT_ARGUMENTS(format);

	return FAIL(ret_error, -EINVAL, "%s: %s", node->origin, message);
}

int node_blame(const struct node *node, int r, char **ret_error)
{
	g_autofree char *error = r < 0 ? *ret_error : NULL;

	return r < 0 ? node_fail(node, ret_error, "%s", error) : 0;
}

void node_warn(const struct node *node, const char *message)
{
	if (!node->warning)
		((struct node *)node)->warning = g_strdup_printf("%s: %s", node->origin, message);
}

void document_list_warnings(const struct document *document, GPtrArray *strings)
{
	FOR_EACH_POINTER (const struct node, node, document->nodes)
		if (node->warning)
			g_ptr_array_add(strings, g_strdup(node->warning));
}

int node_expect(const struct node *node, enum node_kind kind, char **ret_error)
{
	static const char *const kinds[] = {
		[NODE_EMPTY] = "nothing",
		[NODE_SCALAR] = "a single value",
		[NODE_LIST] = "a list",
		[NODE_MAP] = "'key: value' pairs",
	};

	if (node->kind == kind || (kind == NODE_MAP && node->kind == NODE_EMPTY))
		return 0;
	if (node->kind == NODE_SCALAR)
		return node_fail(node, ret_error, "expected %s, but found '%.80s'", kinds[kind],
				 node->text);
	return node_fail(node, ret_error, "expected %s, but found %s", kinds[kind],
			 kinds[node->kind]);
}
