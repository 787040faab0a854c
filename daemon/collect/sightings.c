/* Which images the samples lie in, and which processes ran them. */
#include "collect/survey_private.h"

#include "base/search.h"
#include "perfdata/sample.h"
#include "perfdata/stream.h"

struct spotter {
	struct survey *survey;
	struct sampled_image **by_image;
	GHashTable *seen; /* pairs of a process's and an image's index */
};

void sampled_image_free(void *sampled)
{
	if (sampled)
		g_array_unref(((struct sampled_image *)sampled)->sightings);
	g_free(sampled);
}

static bool is_new(struct spotter *spotter, const struct process *process, size_t image_index)
{
	const uint64_t pair = (uint64_t)(process ? process->index : UINT32_MAX) << 32 | image_index;

	return !g_hash_table_contains(spotter->seen, &pair) &&
	       g_hash_table_add(spotter->seen, g_memdup2(&pair, sizeof(pair)));
}

static void note(struct spotter *spotter, struct sighting sighting, bool sampled_there)
{
	struct image *image = image_of(sighting.mapping);
	struct sampled_image **sampled = &spotter->by_image[image->view.index];

	if (!*sampled) {
		*sampled = g_new(struct sampled_image, 1);
		**sampled = (struct sampled_image){
			image, 0, g_array_new(false, false, sizeof(struct sighting))
		};
		g_ptr_array_add(spotter->survey->sampled, *sampled);
	}
	(*sampled)->addresses += sampled_there;
	if (image_is_kernel_code(image))
		sighting.process = NULL;
	if (is_new(spotter, sighting.process, image->view.index))
		g_array_append_val((*sampled)->sightings, sighting);
}

static void note_all_mappings(struct spotter *spotter, const struct process *process)
{
	if (!is_new(spotter, process, UINT32_MAX))
		return;

	uint64_t until_time = TIME_FINAL;

	for (const struct space *space = process->space; space; space = space->parent) {
		for (size_t i = 0; space->mappings && i < space->mappings->len; i++) {
			const struct pv_mapping *mapping = space->mappings->pdata[i];

			if (mapping->image && mapping->time <= until_time)
				note(spotter, (struct sighting){ process, mapping, mapping->start },
				     false);
		}
		until_time = space->inherited_time;
	}
}

static void note_address(struct spotter *spotter, const struct viewpoint *viewpoint,
			 uint64_t address, bool kernel_mode)
{
	const struct pv_mapping *mapping =
		processes_find_range(spotter->survey->processes, viewpoint, address, kernel_mode)
			.mapping;

	if (mapping)
		note(spotter, (struct sighting){ viewpoint->process, mapping, address }, true);
}

static void note_sample(struct spotter *spotter, const struct sample *sample,
			uint64_t record_number)
{
	const struct processes *processes = spotter->survey->processes;
	const struct pv_sample *view = &sample->view;
	const uint64_t time = processes_sample_time(processes, view, record_number);
	const struct viewpoint viewpoint = processes_viewpoint(processes, view->pid, time);
	const struct process *process = viewpoint.process;
	const char *cgroup = process_table_cgroup(&processes->table, sample->cgroup_id);
	bool kernel_mode = view->mode == PV_MODE_KERNEL;

	if (cgroup)
		g_hash_table_add(spotter->survey->cgroups, (char *)cgroup);
	note_address(spotter, &viewpoint, view->ip, kernel_mode);
	for (size_t i = 0; i < view->frame_count; i++) {
		if (view->frames[i] >= (uint64_t)PERF_CONTEXT_MAX)
			kernel_mode = view->frames[i] == (uint64_t)PERF_CONTEXT_KERNEL;
		else
			note_address(spotter, &viewpoint, view->frames[i], kernel_mode);
	}
	if (!process)
		return;

	/* Its stacks are judged by whether they reach main. */
	if (process->program && view->frame_count)
		note(spotter,
		     (struct sighting){ process, process->program, process->program->start },
		     false);
	/* Where the callers and the branches lie shows only once the binaries are there. */
	if (view->user_stack_size || view->user_frames_deferred || view->branch_count)
		note_all_mappings(spotter, process);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct sampled_image *a = *(const struct sampled_image *const *)left;
	const struct sampled_image *b = *(const struct sampled_image *const *)right;

	return COMPARE(b->addresses, a->addresses);
}

int survey_sightings(struct survey *survey, bool has_trace)
{
	struct perfdata *perfdata = survey->images->perfdata;
	const GPtrArray *processes = survey->processes->table.list;
	g_autofree struct sampled_image **by_image =
		g_new0(struct sampled_image *, survey->images->list->len);
	g_autoptr(GHashTable) seen =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	struct spotter spotter = { survey, by_image, seen };
	AUTO(stream) stream = stream_new(perfdata, STREAM_LATER_PASS);
	struct sample sample = { 0 };
	struct record record;
	int status;

	while ((status = stream_next(stream, &record)) > 0)
		if (record.type == PERF_RECORD_SAMPLE && sample_parse(perfdata, &record, &sample) &&
		    sample.view.mode < PV_MODE_HYPERVISOR)
			note_sample(&spotter, &sample, record.number);
	sample_done(&sample);
	for (size_t i = 0; has_trace && i < processes->len; i++)
		note_all_mappings(&spotter, processes->pdata[i]);
	g_ptr_array_sort(survey->sampled, compare_addresses);
	return status;
}
