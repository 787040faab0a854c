/* Finds the very file that a process ran, and its debug file. */
#include <sys/sysmacros.h>

#include "binary/debug_file.h"
#include "binary/manifest.h"
#include "binary/replaced.h"
#include "collect/live_process.h"

/* Thousands of processes may have run one library. */
#define MOST_PROCESSES_TRIED 8
#define MOST_ANCESTORS 64

struct place {
	char *source; /* as in input/live_host.h */
	bool mapped; /* by a process that ran the image, so its inode cannot have been reused */
};

/* Where an image may be, best first. */
struct places {
	GArray *list;
	GPtrArray *filesystems; /* each as one process sees it, such as "1234/root" */
};

static void place_clear(void *place)
{
	g_free(((struct place *)place)->source);
}

static void add_place(struct places *places, char *source, bool mapped)
{
	g_array_append_vals(places->list, &(struct place){ source, mapped }, 1);
}

static void add_filesystem(struct places *places, const struct image *image, char *filesystem)
{
	if (g_ptr_array_find_with_equal_func(places->filesystems, filesystem, g_str_equal, NULL)) {
		g_free(filesystem);
		return;
	}
	g_ptr_array_add(places->filesystems, filesystem);
	add_place(places, g_build_filename(filesystem, image->view.path, NULL), false);
}

/* A short command is gone by now, but whoever started it most often sees the same files. */
static void add_process(struct survey *survey, struct places *places, const struct image *image,
			const struct sighting *sighting)
{
	const struct process *process = sighting->process;
	const struct live_process *live = live_process_of(survey, process);

	if (live->liveness == LIVENESS_RUNNING) {
		g_autofree char *range = live_process_range_at(live, sighting->address);

		if (range)
			add_place(places, g_strdup_printf("%u/map_files/%s", process->pid, range),
				  true);
		/* Only the superuser may use map_files. */
		if (process->program && image_of(process->program) == image)
			add_place(places, g_strdup_printf("%u/exe", process->pid), true);
	}
	for (unsigned i = 0; process && i < MOST_ANCESTORS; i++) {
		if (live_process_of(survey, process)->liveness == LIVENESS_RUNNING) {
			add_filesystem(places, image, g_strdup_printf("%u/root", process->pid));
			return;
		}
		process = process->before_exec ?: process->parent;
	}
}

/* Anybody can give a file any build-id, so the host's own copy comes before a container's. */
static void list_places(struct survey *survey, const struct sampled_image *sampled,
			struct places *places)
{
	g_array_set_clear_func(places->list, place_clear);
	add_filesystem(places, sampled->image, g_strdup("self/root"));
	FOR_EACH_IN_ARRAY (const struct sighting, sighting, sampled->sightings)
		if (places->filesystems->len <= MOST_PROCESSES_TRIED)
			add_process(survey, places, sampled->image, sighting);
}

static bool has_recorded_inode(const struct survey *survey, const struct image *image,
			       const struct place *place, int fd)
{
	struct stat recording;
	struct stat status;

	if (fstat(fd, &status) < 0 || status.st_ino != image->view.inode ||
	    fstat(survey->images->perfdata->files->data_fd, &recording) < 0)
		return false;
	if (place->mapped)
		return modified_usec(&status) <= modified_usec(&recording);
	/* Each tmpfs numbers its inodes from 1. */
	return status.st_dev == makedev(image->device_major, image->device_minor) &&
	       file_predates_recording(survey->images, fd);
}

struct found_copy {
	struct elf_file *file;
	const char *source;
	uint64_t version;
	int error; /* the most telling reason why there is none */
};

static struct found_copy find_copy(const struct survey *survey, const struct image *image,
				   const struct places *places, bool with_symtab)
{
	int error = -ENOENT;

	FOR_EACH_IN_ARRAY (const struct place, place, places->list) {
		AUTO_FD fd = survey_open(survey, place->source);
		const uint64_t version = item_version(ITEM_BINARY, fd);
		AUTO(elf_file) file = NULL;

		if (fd == -EACCES && !strstr(place->source, "/map_files/"))
			error = fd;
		if (elf_file_open_fd(fd, &file) < 0 || file->code->len == 0 ||
		    (with_symtab && !file->has_symtab))
			continue;
		if (image_cache_id(image)->size ? image_is_cached_as(image, file)
						: has_recorded_inode(survey, image, place, fd))
			return (struct found_copy){ g_steal_pointer(&file), place->source, version,
						    0 };
	}
	return (struct found_copy){ .error = error };
}

/* Shows one process's filesystem to the search for debug files, and notes what that opened last. */
struct filesystem_view {
	const struct survey *survey;
	const char *filesystem;
	char *source;
	uint64_t version;
};

static int open_in_view(void *context, G_GNUC_UNUSED size_t index, const char *path)
{
	struct filesystem_view *view = context;

	g_free(view->source);
	view->source = g_build_filename(view->filesystem, path, NULL);

	const int fd = survey_open(view->survey, view->source);

	view->version = item_version(ITEM_DEBUG_FILE, fd);
	return fd;
}

static bool plan_debug_file_in(struct survey *survey, const struct image *image,
			       const char *filesystem)
{
	struct filesystem_view view = { survey, filesystem, NULL, 0 };
	const struct image_roots image_roots = { &(struct image_root){ IMAGE_ROOT_HOST, "/" }, 1,
						 open_in_view, &view };
	AUTO(elf_file)
	file = debug_file_search_in(&(struct images){ .image_roots = &image_roots },
				    image_roots.list, image);

	if (file)
		survey_plan(survey, ITEM_DEBUG_FILE, image, view.source, view.version);
	g_free(view.source);
	return file;
}

static void plan_debug_file(struct survey *survey, const struct image *image,
			    const struct places *places)
{
	if (survey_has_planned(survey, ITEM_DEBUG_FILE, image))
		return;

	AUTO(elf_file) cached = survey_open_cached(survey, ITEM_DEBUG_FILE, image);

	if (cached) {
		survey_plan(survey, ITEM_DEBUG_FILE, image, NULL, 0);
		return;
	}
	/* The first is the host's, where a link from a chroot would lead out of that. */
	for (size_t i = places->filesystems->len > 1; i < places->filesystems->len; i++)
		if (plan_debug_file_in(survey, image, places->filesystems->pdata[i]))
			return;
	if (image->file->has_symtab)
		return;

	/* Stripping keeps the build-id, so the cache may hold a poorer copy than this one. */
	const struct found_copy unstripped = find_copy(survey, image, places, true);

	if (unstripped.file)
		survey_plan(survey, ITEM_DEBUG_FILE, image, unstripped.source, unstripped.version);
	elf_file_free(unstripped.file);
}

static const char *explain_absence(struct survey *survey, const struct sampled_image *sampled,
				   int error)
{
	const struct live_process *live = NULL;

	FOR_EACH_IN_ARRAY (const struct sighting, sighting, sampled->sightings)
		if (!live || live->liveness != LIVENESS_RUNNING)
			live = live_process_of(survey, sighting->process);

	if (live && live->liveness == LIVENESS_FORBIDDEN)
		return live_process_obstacle(live);
	if (error == -EACCES)
		return "it may not be read";
	if (!live || live->liveness != LIVENESS_RUNNING)
		return "its process has ended, and the file at that path is gone or is another";
	return "the file has been removed or changed, and only root can get it from the process, "
	       "while that still maps it";
}

void survey_binary(struct survey *survey, const struct sampled_image *sampled)
{
	struct image *image = sampled->image;
	g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct place));
	g_autoptr(GPtrArray) filesystems = g_ptr_array_new_with_free_func(g_free);
	struct places places = { list, filesystems };
	struct found_copy copy = { .file = survey_open_cached(survey, ITEM_BINARY, image) };

	list_places(survey, sampled, &places);
	if (!copy.file)
		copy = find_copy(survey, image, &places, false);
	if (!copy.file) {
		plan_add_gap(survey->plan, image->view.path,
			     explain_absence(survey, sampled, copy.error));
		return;
	}
	if (!image_cache_id(image)->size) {
		const struct build_id id = elf_file_cache_id(copy.file);

		manifest_set_image_id(survey->images, image, &id);

		struct elf_file *cached = survey_open_cached(survey, ITEM_BINARY, image);

		if (cached) {
			elf_file_free(copy.file);
			copy = (struct found_copy){ .file = cached };
		}
	}
	survey_plan(survey, ITEM_BINARY, image, copy.source, copy.version);
	image->file = copy.file;
	plan_debug_file(survey, image, &places);
	g_clear_pointer(&image->file, elf_file_free);
}
