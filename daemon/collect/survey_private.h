/* What the parts of a survey share. */
#ifndef PERFVET_COLLECT_SURVEY_PRIVATE_H
#define PERFVET_COLLECT_SURVEY_PRIVATE_H

#include "base/each.h"
#include "collect/survey.h"
#include "process/processes.h"

/* A process that was seen running an image's code. */
struct sighting {
	const struct process *process; /* NULL for the kernel's code */
	const struct pv_mapping *mapping;
	uint64_t address;
};

struct sampled_image {
	struct image *image;
	uint64_t addresses;
	GArray *sightings; /* struct sighting */
};

struct survey {
	struct images *images;
	const struct processes *processes;
	const struct image_roots *image_roots;
	struct plan *plan;
	GPtrArray *sampled; /* struct sampled_image, the busiest first */
	GHashTable *cgroups; /* the paths that have samples */
	GHashTable *live_processes; /* see live_process.h */
	GHashTable *planned; /* paths in the cache, the names of maps, and containers' ids */
};

/* Fills `sampled` and `cgroups`. Of a trace, which is not decoded, every mapping counts. */
int survey_sightings(struct survey *survey, bool has_trace);
void sampled_image_free(void *sampled);

void survey_binary(struct survey *survey, const struct sampled_image *sampled);
void survey_vdso(struct survey *survey, const struct sampled_image *sampled);
void survey_kallsyms(struct survey *survey);
void survey_perf_maps(struct survey *survey, const struct sampled_image *sampled);
void survey_containers(struct survey *survey);

int survey_open_under(const struct survey *survey, enum survey_image_root index, const char *name);

/* By a name of input/live_host.h. */
int survey_open(const struct survey *survey, const char *name);

/* The whole text of such a file, to be freed; or NULL, with errno set. */
char *survey_read(const struct survey *survey, const char *name, size_t *ret_size);

/* `source` is NULL if the cache has the file. A second call for the same file does nothing. */
void survey_plan(struct survey *survey, enum item_kind kind, const struct image *image,
		 const char *source, uint64_t version);
bool survey_has_planned(const struct survey *survey, enum item_kind kind,
			const struct image *image);

/* The sound ELF file that the cache has for the image, or NULL. */
struct elf_file *survey_open_cached(const struct survey *survey, enum item_kind kind,
				    const struct image *image);

#endif
