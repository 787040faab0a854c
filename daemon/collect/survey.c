#include "collect/survey_private.h"

#include "binary/manifest.h"
#include "collect/live_process.h"
#include "engine/first_pass.h"
#include "process/perf_map.h"

#define MOST_TEXT_BYTES (64 << 20)

int survey_open_under(const struct survey *survey, enum survey_image_root index, const char *name)
{
	return survey->image_roots->open(survey->image_roots->context, index, name);
}

int survey_open(const struct survey *survey, const char *name)
{
	return survey_open_under(survey, SURVEY_LIVE_HOST, name);
}

char *survey_read(const struct survey *survey, const char *name, size_t *ret_size)
{
	AUTO_FD fd = survey_open(survey, name);
	g_autoptr(GString) text = g_string_new(NULL);
	char buffer[4096];
	ssize_t size = -1;

	errno = -fd;
	while (fd >= 0 && text->len < MOST_TEXT_BYTES &&
	       (size = pread(fd, buffer, sizeof(buffer), (off_t)text->len)) > 0)
		g_string_append_len(text, buffer, size);
	if (size < 0)
		return NULL;
	if (ret_size)
		*ret_size = text->len;
	return g_string_free(g_steal_pointer(&text), false);
}

static char *cache_path(enum item_kind kind, const struct image *image)
{
	g_autofree char *ending = g_strconcat("/", item_file_name(kind), NULL);

	return build_id_link("", image_cache_id(image), ending);
}

bool survey_has_planned(const struct survey *survey, enum item_kind kind, const struct image *image)
{
	g_autofree char *path = cache_path(kind, image);

	return g_hash_table_contains(survey->planned, path);
}

void survey_plan(struct survey *survey, enum item_kind kind, const struct image *image,
		 const char *source, uint64_t version)
{
	struct build_id_text id = build_id_format(image_cache_id(image));
	g_autofree char *name = g_strconcat(kind == ITEM_DEBUG_FILE ? "the debug file of " : "",
					    image->view.path, NULL);

	if (g_hash_table_add(survey->planned, cache_path(kind, image)))
		plan_add_item(survey->plan,
			      (struct plan_item){ kind, name, id.hex, (char *)source, version });
}

struct elf_file *survey_open_cached(const struct survey *survey, enum item_kind kind,
				    const struct image *image)
{
	if (!image_cache_id(image)->size)
		return NULL;

	g_autofree char *path = cache_path(kind, image);
	AUTO_FD fd = survey_open_under(survey, SURVEY_CACHE, path);
	AUTO(elf_file) file = NULL;

	if (elf_file_open_fd(fd, &file) < 0)
		return NULL;
	if (kind == ITEM_DEBUG_FILE ? !file->has_symtab : !image_is_cached_as(image, file))
		return NULL;
	return g_steal_pointer(&file);
}

static void survey_images(struct survey *survey)
{
	survey_kallsyms(survey);
	FOR_EACH_POINTER (const struct sampled_image, sampled, survey->sampled) {
		if (sampled->image->view.kind == PV_IMAGE_FILE)
			survey_binary(survey, sampled);
		else if (sampled->image->view.kind == PV_IMAGE_VDSO)
			survey_vdso(survey, sampled);
		else if (sampled->image->view.kind == PV_IMAGE_ANONYMOUS &&
			 perf_map_applies(sampled->image))
			survey_perf_maps(survey, sampled);
	}
}

static int survey_host(struct examination *examination, const struct image_roots *image_roots,
		       struct plan *plan)
{
	g_autoptr(GPtrArray) sampled = g_ptr_array_new_with_free_func(sampled_image_free);
	g_autoptr(GHashTable) cgroups = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) live = g_hash_table_new_full(NULL, NULL, NULL, live_process_free);
	g_autoptr(GHashTable) planned =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct survey survey = { &examination->images,
				 &examination->processes,
				 image_roots,
				 plan,
				 sampled,
				 cgroups,
				 live,
				 planned };

	plan->continued = examination->images.manifest;

	const int r = survey_sightings(&survey, examination->recording.trace_bytes > 0);

	if (r < 0)
		return r;
	survey_images(&survey);
	survey_containers(&survey);
	plan->manifest = manifest_format(survey.images, examination->result->recording_id);
	return 0;
}

struct plan *survey_run(const struct recording_files *files, const struct image_roots *image_roots,
			const char *this_host)
{
	struct engine_job job = { .files = *files,
				  .image_roots = *image_roots,
				  .this_host = this_host };

	/* The engine is to find only what the cache holds. */
	job.image_roots.count = SURVEY_LIVE_HOST;
	job.files.archive_fd = job.files.kcore_fd = job.files.kallsyms_fd = -1;

	AUTO(perfdata) perfdata = perfdata_new(&job.files);
	AUTO(result) result = result_new();
	struct examination examination = { .job = &job, .result = result, .perfdata = perfdata };
	struct plan *plan = plan_new();
	int r = perfdata_open(perfdata);

	if (r == 0) {
		first_pass_init(&examination);
		r = first_pass_run(&examination) ?: survey_host(&examination, image_roots, plan);
		first_pass_done(&examination);
	}
	if (r < 0)
		plan->error = g_strdup(perfdata->problems.error ?: g_strerror(-r));
	return plan;
}
