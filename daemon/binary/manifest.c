#include "binary/manifest.h"

#include <inttypes.h>

#include "base/json_file.h"

#define LONGEST_CONTAINER_NAME 255

static char *key_of(const struct image *image)
{
	return g_strdup_printf("%u:%u %" PRIu64 " %s", image->device_major, image->device_minor,
			       image->view.inode, image->view.path);
}

static const char *look_up(const struct images *images, const char *section, const char *key)
{
	return json_text(
		json_object_object_get(json_object_object_get(images->manifest, section), key));
}

static void set(struct images *images, const char *section, const char *key, const char *text)
{
	if (!images->manifest)
		images->manifest = json_object_new_object();

	json_object *entries = json_object_object_get(images->manifest, section);

	if (!json_object_is_type(entries, json_type_object)) {
		entries = json_object_new_object();
		json_object_object_add(images->manifest, section, entries);
	}
	json_object_object_add(entries, key, json_object_new_string(text));
}

void manifest_load(struct images *images, const char *recording_id)
{
	FOR_EACH_IMAGE_ROOT (image_root, images) {
		if (image_root->kind != IMAGE_ROOT_SORTED_MAPS || images->manifest)
			continue;

		AUTO_FD fd = images_open(images, image_root, MANIFEST_NAME);

		images->manifest = json_file_read(fd);
	}
	if (g_strcmp0(look_up(images, "recording", "id"), recording_id) != 0)
		g_clear_pointer(&images->manifest, json_object_put);

	for (size_t i = 0; images->manifest && i < images->list->len; i++) {
		struct image *image = images->list->pdata[i];
		g_autofree char *key = key_of(image);

		if (!image->build_id.size)
			image->saved_id = build_id_parse(look_up(images, "images", key) ?: "");
	}
}

const char *manifest_container_name(const struct images *images, const char *container_id)
{
	const char *name = look_up(images, "containers", container_id);

	return name && *name && strlen(name) <= LONGEST_CONTAINER_NAME ? name : NULL;
}

void manifest_set_image_id(struct images *images, struct image *image, const struct build_id *id)
{
	g_autofree char *key = key_of(image);

	image->saved_id = *id;
	set(images, "images", key, build_id_format(id).hex);
}

void manifest_set_container_name(struct images *images, const char *container_id, const char *name)
{
	if (strlen(name) <= LONGEST_CONTAINER_NAME)
		set(images, "containers", container_id, name);
}

char *manifest_format(struct images *images, const char *recording_id)
{
	const int flags =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;

	set(images, "recording", "id", recording_id);
	return g_strconcat(json_object_to_json_string_ext(images->manifest, flags), "\n", NULL);
}
