#include "folded/labels.h"

#include "base/escape.h"
#include "binary/demangle.h"
#include "process/code.h"

static unsigned hash_label(const void *key)
{
	return g_str_hash(((const struct label *)key)->text);
}

static int labels_equal(const void *left, const void *right)
{
	const struct label *a = left;
	const struct label *b = right;

	return a->named_by == b->named_by && g_str_equal(a->text, b->text);
}

/*
 * A semicolon would start another frame. Readers take a number at the end for a second weight, and
 * a line that starts with # for a comment.
 */
static void protect_format(char *text)
{
	char *space = strrchr(g_strstrip(g_strdelimit(text, ";", ':')), ' ');

	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	if (text[0] == '#')
		text[0] = '_';
}

/* Frees the text. */
static const struct label *intern(struct labels *labels, const struct pv_image *named_by,
				  char *text)
{
	g_autofree char *raw = text;
	g_autofree char *escaped = escape_text(raw);
	const size_t size = strlen(escaped) + 1;
	g_autofree struct label *label = g_malloc(sizeof(*label) + size);
	const struct label *known;

	label->named_by = named_by;
	protect_format(memcpy(label->text, escaped, size));
	if (!label->text[0])
		return labels->unknown;
	if ((known = g_hash_table_lookup(labels->all, label)))
		return known;

	g_hash_table_add(labels->all, label);
	return g_steal_pointer(&label);
}

void labels_init(struct labels *labels, const struct processes *processes,
		 struct frame_sites *sites)
{
	labels->processes = processes;
	labels->sites = sites;
	labels->all = g_hash_table_new_full(hash_label, labels_equal, g_free, NULL);
	labels->by_symbol = g_hash_table_new(NULL, NULL);
	labels->cuts = g_hash_table_new(NULL, NULL);
	labels->programs = g_new0(const struct label *, processes->table.list->len);
	labels->missing_caller = intern(labels, NULL, g_strdup("[missing caller]"));
	labels->unverified = intern(labels, NULL, g_strdup("[unverified]"));
	labels->unknown = intern(labels, NULL, g_strdup("[unknown]"));
}

void labels_done(struct labels *labels)
{
	g_free(labels->programs);
	g_hash_table_unref(labels->cuts);
	g_hash_table_unref(labels->by_symbol);
	g_hash_table_unref(labels->all);
}

/* Without its folders, and without the brackets of [vdso] and the like. Free it. */
static char *short_name(const struct pv_image *image)
{
	if (!image)
		return g_strdup("unknown");
	if (image->kind == PV_IMAGE_ANONYMOUS)
		return g_strdup("anonymous memory");
	if (image->path[0] == '[')
		return g_strndup(image->path + 1, strcspn(image->path + 1, "]"));
	return g_path_get_basename(image->path);
}

static const struct label *label_of_image(struct labels *labels, const char *prefix,
					  const struct pv_image *image)
{
	g_autofree char *name = short_name(image);

	return intern(labels, NULL, g_strdup_printf("[%s%s]", prefix, name));
}

static const struct label *label_of_symbol(struct labels *labels, const struct pv_image *image,
					   const struct symbol *symbol)
{
	const struct label *label = g_hash_table_lookup(labels->by_symbol, symbol);

	if (!label) {
		label = intern(labels, image, demangle(symbol->name) ?: g_strdup(symbol->name));
		g_hash_table_insert(labels->by_symbol, (void *)symbol, (void *)label);
	}
	return label;
}

/* A stripped Go program still has the names that its runtime needs. */
static const struct label *label_of_function(struct labels *labels,
					     const struct sampled_binary *binary, uint64_t start)
{
	const struct pv_image *image = &binary->image->view;
	g_autofree char *file = short_name(image);
	struct go_function go;

	return intern(labels, image,
		      go_table_find(&binary->tables.go, start, &go) && go.name.left
			      ? g_strndup((const char *)go.name.at, cursor_text_length(&go.name))
			      : g_strdup_printf("%s+%#" PRIx64, file, start));
}

const struct label *label_look_up(struct labels *labels, const struct pv_mapping *mapping,
				  uint64_t address)
{
	const struct symbol *symbol = code_symbol(labels->processes, mapping, address);
	struct stack_frame frame = { .address = address, .exact = true, .mapping = mapping };
	struct function_bounds function;

	/* A symbol with no size runs on over any nameless functions that follow it. */
	if (!symbol || !symbol->size) {
		frame_sites_find_binary(labels->sites, &frame);
		if (frame.binary && frame.binary->has_tables && frame.binary->describes_frames &&
		    stack_frame_link_address(&frame, &address) &&
		    frame_tables_function(&frame.binary->tables, address, &function) &&
		    (!symbol || function.start > symbol->start))
			return label_of_function(labels, frame.binary, function.start);
	}
	return symbol ? label_of_symbol(labels, mapping->image, symbol)
		      : label_of_image(labels, "", mapping->image);
}

const struct label *label_of_cut(struct labels *labels, const struct pv_mapping *mapping)
{
	const struct pv_image *image = mapping ? mapping->image : NULL;
	const struct label *label = g_hash_table_lookup(labels->cuts, image);

	if (!label) {
		label = label_of_image(labels, "cut in ", image);
		g_hash_table_insert(labels->cuts, (void *)image, (void *)label);
	}
	return label;
}

const struct label *label_of_program(struct labels *labels, const struct process *process)
{
	if (!process)
		return labels->unknown;
	if (!labels->programs[process->index])
		labels->programs[process->index] =
			intern(labels, NULL,
			       process->program ? short_name(process->program->image)
						: g_strdup(process->name ?: ""));
	return labels->programs[process->index];
}

const char *label_final_text(struct labels *labels, const struct label *label)
{
	const struct pv_image *image = label->named_by;

	return image && image->sample_fit == PV_SAMPLES_CONTRADICT
		       ? label_of_image(labels, "wrong build of ", image)->text
		       : label->text;
}
