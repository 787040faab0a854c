#include "config/yaml_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <yaml.h>

#include "base/format.h"

#define LARGEST_FILE_BYTES (4 << 20)
#define DEEPEST_NESTING 16
#define MOST_VALUES 200000
#define MOST_KEYS 1000

struct reader {
	yaml_parser_t parser;
	yaml_event_t event; /* the current one */
	bool after_brace; /* the event before it was a } */
	const char *name;
	const char *text;
	struct document *document;
	GHashTable *anchors; /* name to finished node, so no alias can form a cycle */
	char **ret_error;
};

static int fail_at(const struct reader *reader, size_t line, const char *problem, const char *hint)
{
	*reader->ret_error = g_strdup_printf("%s:%zu: %s%s", reader->name, line + 1, problem, hint);
	return -EINVAL;
}

static int fail_here(const struct reader *reader, const char *problem)
{
	return fail_at(reader, reader->event.start_mark.line, problem, "");
}

static size_t line_at(const struct reader *reader, size_t offset)
{
	size_t line = 0;

	for (size_t i = 0; i < offset; i++)
		line += reader->text[i] == '\n';
	return line;
}

static int fail_syntax(const struct reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	const char *problem = parser->problem ?: "out of memory";
	const char *context = parser->context ?: "";
	const size_t line = parser->problem_mark.line;
	/* Text pasted from a web page has them, and they look like spaces. */
	const char *no_break = strstr(reader->text, ":\u00a0") ?: strstr(reader->text, "\n\u00a0");

	if (parser->error == YAML_READER_ERROR)
		return fail_at(reader, line_at(reader, parser->problem_offset), problem,
			       "; save the file as UTF-8 text");
	if (no_break)
		return fail_at(reader, line_at(reader, (size_t)(no_break + 1 - reader->text)),
			       "there is a no-break space", "; type a plain space there");
	if (strstr(context, "alias"))
		return fail_at(reader, line, problem,
			       "; put quotes around a value that starts with *");
	if (reader->after_brace && strstr(context, "block"))
		return fail_at(reader, line, problem,
			       "; put quotes around a value that starts with {");
	if (strstr(context, "next token"))
		return fail_at(reader, line, problem,
			       "; indent with spaces, and quote unusual values");
	if (!*context || parser->context_mark.line == line)
		return fail_at(reader, line, problem, "");

	g_autofree char *hint =
		g_strdup_printf(" (%s from line %zu)", context, parser->context_mark.line + 1);

	return fail_at(reader, line, problem, hint);
}

static int advance(struct reader *reader)
{
	reader->after_brace = reader->event.type == YAML_MAPPING_END_EVENT &&
			      reader->event.end_mark.index > reader->event.start_mark.index;
	yaml_event_delete(&reader->event);
	return yaml_parser_parse(&reader->parser, &reader->event) ? 0 : fail_syntax(reader);
}

static struct node *add_node(struct reader *reader, enum node_kind kind, const char *key,
			     const char *text)
{
	g_autofree char *origin =
		g_strdup_printf("%s:%zu%s%.80s", reader->name, reader->event.start_mark.line + 1,
				key ? ": " : "", key ?: "");

	return document_add(reader->document, kind, origin, text);
}

static struct node *read_scalar(struct reader *reader, const char *key)
{
	static const char *const nulls[] = { "", "~", "null", "Null", "NULL", NULL };
	char *text = (char *)reader->event.data.scalar.value;

	if (strlen(text) != reader->event.data.scalar.length) {
		fail_here(reader, "a value holds a NUL character");
		return NULL;
	}
	if (reader->event.data.scalar.plain_implicit && g_strv_contains(nulls, text))
		return add_node(reader, NODE_EMPTY, key, NULL);
	/* Block scalars end with a newline that nobody means. */
	if (reader->event.data.scalar.style >= YAML_LITERAL_SCALAR_STYLE)
		g_strchomp(text);
	return add_node(reader, NODE_SCALAR, key, text);
}

/* YAML's merge key: the map's own keys win. */
static int merge(struct reader *reader, struct node *map, const struct node *sources)
{
	FOR_EACH_ITEM (source, sources) {
		if (node_expect(source, NODE_MAP, reader->ret_error) < 0)
			return -EINVAL;
		for (size_t j = 0; j < source->keys->len; j++) {
			struct node *key = source->keys->pdata[j];

			if (!node_member(map, key->text))
				node_append(map, key, source->values->pdata[j]);
		}
	}
	return 0;
}

static struct node *read_node(struct reader *reader, const char *key, unsigned depth);

// NOLINTBEGIN(misc-no-recursion): DEEPEST_NESTING bounds it.
static int read_pair(struct reader *reader, struct node *map, unsigned depth,
		     const struct node **merged)
{
	struct node *key = read_node(reader, NULL, depth);

	if (!key)
		return -EINVAL;
	if (key->kind != NODE_SCALAR)
		return node_fail(
			key, reader->ret_error,
			"a key must be a word; put quotes around a value that starts with {");
	if (node_member(map, key->text))
		return node_fail(key, reader->ret_error, "the key '%.80s' is given twice",
				 key->text);

	struct node *value = advance(reader) < 0 ? NULL : read_node(reader, key->text, depth);

	if (!value)
		return -EINVAL;
	if (g_str_equal(key->text, "<<"))
		*merged = value;
	else
		node_append(map, key, value);
	return 0;
}

static struct node *read_collection(struct reader *reader, enum node_kind kind, const char *key,
				    unsigned depth)
{
	struct node *collection = add_node(reader, kind, key, NULL);
	const struct node *merged = NULL;

	while (advance(reader) == 0) {
		if (reader->event.type == YAML_SEQUENCE_END_EVENT ||
		    reader->event.type == YAML_MAPPING_END_EVENT)
			return merged && merge(reader, collection, merged) < 0 ? NULL : collection;

		if (kind == NODE_LIST) {
			struct node *item = read_node(reader, key, depth + 1);

			if (!item)
				break;
			node_append(collection, NULL, item);
		} else if (read_pair(reader, collection, depth + 1, &merged) < 0) {
			break;
		}
		if (collection->weight > MOST_VALUES || collection->keys->len > MOST_KEYS) {
			fail_here(reader,
				  "over " G_STRINGIFY(MOST_VALUES) " values, or " G_STRINGIFY(
					  MOST_KEYS) " keys in one place");
			break;
		}
	}
	return NULL;
}

/* Reads the node that starts with the current event. Returns NULL after setting the error. */
static struct node *read_node(struct reader *reader, const char *key, unsigned depth)
{
	const yaml_event_t *event = &reader->event;
	g_autofree char *anchor = NULL;
	struct node *node = NULL;

	if (depth > DEEPEST_NESTING) {
		fail_here(reader, "nested more than " G_STRINGIFY(DEEPEST_NESTING) " deep");
	} else if (event->type == YAML_ALIAS_EVENT) {
		node = g_hash_table_lookup(reader->anchors, event->data.alias.anchor);
		if (!node)
			fail_here(reader,
				  "unknown alias; put quotes around a value that starts with *");
	} else if (event->type == YAML_SCALAR_EVENT) {
		anchor = g_strdup((const char *)event->data.scalar.anchor);
		node = read_scalar(reader, key);
	} else if (event->type == YAML_SEQUENCE_START_EVENT) {
		anchor = g_strdup((const char *)event->data.sequence_start.anchor);
		node = read_collection(reader, NODE_LIST, key, depth);
	} else {
		anchor = g_strdup((const char *)event->data.mapping_start.anchor);
		node = read_collection(reader, NODE_MAP, key, depth);
	}
	if (node && anchor)
		g_hash_table_insert(reader->anchors, g_steal_pointer(&anchor), node);
	return node;
}
// NOLINTEND(misc-no-recursion)

static int read_stream(struct reader *reader)
{
	while (advance(reader) == 0) {
		if (reader->event.type == YAML_STREAM_END_EVENT)
			return 0;
		if (reader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;

		struct node *top = advance(reader) < 0 ? NULL : read_node(reader, NULL, 0);

		if (!top)
			break;
		if (top->kind == NODE_EMPTY)
			continue;
		if (reader->document->top->kind != NODE_EMPTY)
			return node_fail(top, reader->ret_error,
					 "a second document starts here; remove the --- above it");
		reader->document->top = top;
	}
	return -EINVAL;
}

/* The file may be a pipe, and endless. */
static int read_file(const char *path, GString *text)
{
	AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	char buffer[BUFSIZ];

	if (fd < 0)
		return -errno;

	while (text->len <= LARGEST_FILE_BYTES) {
		const ssize_t size = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof(buffer)));

		if (size <= 0)
			return size < 0 ? -errno : 0;
		g_string_append_len(text, buffer, size);
	}
	return -EFBIG;
}

int yaml_file_read(const char *name, const char *base_dir, struct document **ret, char **ret_error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	int r = read_file(name, text);

	if (r < 0)
		return FAIL(ret_error, r, "%s: cannot read the configuration: %s", name,
			    r == -EFBIG ? "it is over 4 MiB" : g_strerror(-r));

	g_autoptr(GHashTable) anchors =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	AUTO(document) document = document_new(base_dir);
	struct reader reader = {
		.name = name,
		.text = text->str,
		.document = document,
		.anchors = anchors,
		.ret_error = ret_error,
	};

	if (!yaml_parser_initialize(&reader.parser))
		return fail_syntax(&reader);
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text->str, text->len);

	r = read_stream(&reader);
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	if (r == 0)
		*ret = g_steal_pointer(&document);
	return r;
}
