#include "binary/images.h"

#include <fnmatch.h>
#include <json.h>

#include "base/each.h"
#include "base/format.h"
#include "binary/kallsyms.h"
#include "binary/kallsyms_text.h"

static unsigned hash_name(const void *key)
{
	const struct image_name *name = key;

	return g_str_hash(name->path) ^ (unsigned)name->inode ^
	       load_u32(name->build_id.bytes, false);
}

static int names_equal(const void *left, const void *right)
{
	const struct image_name *a = left;
	const struct image_name *b = right;

	return a->inode == b->inode && a->device_major == b->device_major &&
	       a->device_minor == b->device_minor && a->kernel_mode == b->kernel_mode &&
	       memcmp(a->build_id.bytes, b->build_id.bytes, BUILD_ID_MAX_BYTES) == 0 &&
	       strcmp(a->path, b->path) == 0;
}

void images_init(struct images *images, struct perfdata *perfdata,
		 const struct image_roots *image_roots, const char *const *targets)
{
	*images = (struct images){
		.perfdata = perfdata,
		.image_roots = image_roots,
		.targets = targets && *targets ? targets : NULL,
		.list = g_ptr_array_new_with_free_func(g_free),
		.by_name = g_hash_table_new_full(hash_name, names_equal, g_free, NULL),
		.files = g_ptr_array_new_with_free_func((GDestroyNotify)elf_file_free),
		.binaries = g_ptr_array_new_with_free_func(g_free),
		.archive = image_archive_new(perfdata->files, &perfdata->scratch),
	};
	g_rec_mutex_init(&images->lock);
	if (elf_file_open_fd(perfdata->files->kcore_fd, &images->kcore) == 0)
		g_ptr_array_add(images->files, images->kcore);
	kallsyms_init(images);
}

void images_done(struct images *images)
{
	g_rec_mutex_clear(&images->lock);
	image_archive_free(images->archive);
	json_object_put(images->manifest);
	g_clear_pointer(&images->perf_maps, g_hash_table_unref);
	kallsyms_text_free(images->kallsyms.file);
	g_ptr_array_unref(images->files);
	g_ptr_array_unref(images->binaries);
	g_hash_table_unref(images->by_name);
	g_ptr_array_unref(images->list);
}

const char *images_text(struct images *images, const char *format, ...)
{
	g_autofree char *text = FORMAT_ARGUMENTS(format);

	return g_string_chunk_insert(images->perfdata->texts, text);
}

const char *images_build_id_text(struct images *images, const struct build_id *id)
{
	return id->size ? images_text(images, "%s", build_id_format(id).hex) : NULL;
}

const struct image_root *images_host(const struct images *images)
{
	FOR_EACH_IMAGE_ROOT (image_root, images)
		if (image_root->kind == IMAGE_ROOT_HOST)
			return image_root;
	return NULL;
}

int images_open(const struct images *images, const struct image_root *image_root, const char *path)
{
	const struct image_roots *all = images->image_roots;

	return image_root ? all->open(all->context, (size_t)(image_root - all->list), path)
			  : -ENOENT;
}

bool image_is_cached_as(const struct image *image, const struct elf_file *file)
{
	const struct build_id id = image->saved_id.size ? elf_file_cache_id(file) : file->build_id;

	return file->code->len > 0 && build_id_equal(image_cache_id(image), &id);
}

static bool is_module_path(const char *path)
{
	return g_str_has_suffix(path, ".ko") || strstr(path, ".ko.");
}

static bool is_kernel_path(const char *path)
{
	return g_str_has_prefix(path, KERNEL_IMAGE_PATH) ||
	       (path[0] != '[' && strstr(path, "vmlinux") && !is_module_path(path));
}

static enum pv_image_kind kind_of(const struct image_name *name)
{
	static const char *const anonymous[] = { "//anon",  "/anon_hugepage", "/dev/zero",
						 "/memfd:", "/SYSV",	      "/dev/ashmem",
						 "[heap]",  "[stack",	      "[anon" };

	if (name->kernel_mode && is_kernel_path(name->path))
		return PV_IMAGE_KERNEL;
	if (name->kernel_mode)
		return name->path[0] == '/' || name->path[0] == '[' ? PV_IMAGE_MODULE
								    : PV_IMAGE_SPECIAL;
	if (g_str_has_prefix(name->path, "[vdso"))
		return PV_IMAGE_VDSO;
	for (size_t i = 0; i < G_N_ELEMENTS(anonymous); i++)
		if (g_str_has_prefix(name->path, anonymous[i]))
			return PV_IMAGE_ANONYMOUS;
	if (!name->path[0])
		return PV_IMAGE_ANONYMOUS;
	return name->path[0] == '[' || g_str_has_prefix(name->path, "//") ? PV_IMAGE_SPECIAL
									  : PV_IMAGE_FILE;
}

static bool is_target(const struct images *images, const struct pv_image *image)
{
	const char *slash = strrchr(image->path, '/');

	if (!images->targets)
		return true;

	for (const char *const *glob = images->targets; *glob; glob++) {
		const char *name = slash && !strchr(*glob, '/') ? slash + 1 : image->path;

		/* Compared as text first, since [vdso] and the like read as character classes. */
		if (strcmp(*glob, name) == 0 || fnmatch(*glob, name, 0) == 0 ||
		    (image->kind == PV_IMAGE_KERNEL && fnmatch(*glob, "vmlinux", 0) == 0))
			return true;
	}
	return false;
}

static void set_build_id(struct images *images, struct image *image, const struct build_id *id)
{
	image->build_id = *id;
	image->view.build_id = images_build_id_text(images, id);
}

static struct image *image_new(struct images *images, const struct image_name *name)
{
	struct image *image = g_new0(struct image, 1);
	struct pv_image *view = &image->view;

	view->index = images->list->len;
	view->kind = kind_of(name);
	view->path = name->path;
	view->inode = name->inode;
	image->device_major = name->device_major;
	image->device_minor = name->device_minor;
	view->build_id_in_mapping = name->build_id.size > 0;
	if (view->kind == PV_IMAGE_KERNEL) {
		const char *bracket = strrchr(name->path, ']');

		view->path = KERNEL_IMAGE_PATH;
		image->reference_symbol = bracket && bracket[1] ? bracket + 1 : "_text";
	} else if (view->kind == PV_IMAGE_FILE && g_str_has_suffix(name->path, DELETED_SUFFIX)) {
		view->deleted = true;
		view->path =
			images_text(images, "%.*s",
				    (int)(strlen(name->path) - strlen(DELETED_SUFFIX)), name->path);
	}
	view->target = is_target(images, view);
	set_build_id(images, image, &name->build_id);
	g_ptr_array_add(images->list, image);
	return image;
}

struct image *images_intern(struct images *images, const struct image_name *name)
{
	struct image *image = g_hash_table_lookup(images->by_name, name);

	if (!image) {
		struct image_name *key = g_memdup2(name, sizeof(*name));

		key->path = g_string_chunk_insert(images->perfdata->texts, name->path);
		image = image_new(images, key);
		g_hash_table_insert(images->by_name, key, image);
	}
	return image;
}

/* A module is [name] where perf did not find its file, and its path where it did. */
static char *table_key(const char *path, bool kernel_mode)
{
	g_autofree char *name = NULL;

	if (kernel_mode && is_kernel_path(path))
		return g_strdup(KERNEL_IMAGE_PATH);
	if (!kernel_mode || !is_module_path(path))
		return g_strdup(path);

	name = g_path_get_basename(path);
	return g_strdup_printf("[%.*s]", (int)strcspn(name, "."), g_strdelimit(name, "-", '_'));
}

void images_apply_build_id_table(struct images *images)
{
	const GArray *table = images->perfdata->build_ids;
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	FOR_EACH_IN_ARRAY (struct listed_build_id, listed, table) {
		char *key = table_key(listed->path, listed->kernel_mode || listed->path[0] == '[');
		const struct listed_build_id *earlier = g_hash_table_lookup(by_key, key);

		/* Two builds under one path: the table cannot say which mapping is which. */
		if (earlier && !build_id_equal(&earlier->id, &listed->id))
			listed->id = (struct build_id){ 0 };
		g_hash_table_insert(by_key, key, listed);
	}

	FOR_EACH_POINTER (struct image, image, images->list) {
		g_autofree char *key =
			image->view.deleted
				? g_strconcat(image->view.path, DELETED_SUFFIX, NULL)
				: table_key(image->view.path, image_is_kernel_code(image));
		const struct listed_build_id *listed = g_hash_table_lookup(by_key, key);

		if (listed && listed->path[0] == '/' && image_is_kernel_code(image))
			image->listed_path = listed->path;
		if (listed && !image->build_id.size)
			set_build_id(images, image, &listed->id);
	}
}

bool image_is_shared_library(const struct pv_image *image)
{
	const char *name = strrchr(image->path, '/') ?: image->path;

	/* A version or a temporary name's suffix may follow. */
	for (const char *at = name; (at = strstr(at, ".so")); at++)
		if (!g_ascii_isalpha(at[strlen(".so")]))
			return true;
	return false;
}
