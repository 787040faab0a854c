#include "worker/check_task.h"

#include <fcntl.h>

#include "base/each.h"
#include "base/format.h"
#include "config/labels.h"
#include "config/suppression.h"
#include "input/reopen.h"
#include "result/shortlist.h"
#include "worker/limits.h"
#include "worker/plugin.h"
#include "worker/result_codec.h"

/* A thread has to have this much of a recording to be worth starting. */
#define BYTES_PER_THREAD (2 << 20)

struct check_task {
	unsigned cores;
	struct worker *worker;
	const struct registry *registry;
	void (*done)(void *context, const struct check_task_report *report);
	void (*progress)(void *context, double fraction);
	void *context;
};

struct open_plugin {
	const char *path;
	int fd;
};

struct job {
	const struct check_task_request *request;
	GArray *plugins; /* struct open_plugin: those with an enabled check */
	const char *this_host;
	struct suppression_scope scope;
};

static const struct pv_check *find_loaded(const GPtrArray *loaded, const char *id)
{
	FOR_EACH_POINTER (const struct pv_check, check, loaded)
		if (g_str_equal(check->id, id))
			return check;
	return NULL;
}

static int gather_checks(const struct job *job, GPtrArray *loaded, GArray *checks,
			 struct result *failure)
{
	const struct policy *policy = job->request->policy;

	FOR_EACH_IN_ARRAY (const struct open_plugin, plugin, job->plugins) {
		g_autofree char *error = NULL;

		if (plugin_load(plugin->path, plugin->fd, loaded, &error) < 0) {
			result_fail(failure, RESULT_FAILED, "plug-in %s: %s", plugin->path, error);
			return -ENOEXEC;
		}
	}
	for (size_t i = 0; i < registry_count(policy->registry); i++) {
		const struct registry_entry *entry = registry_at(policy->registry, i);
		const char *id = entry->check->id;
		const struct engine_check check = {
			entry->plugin ? find_loaded(loaded, id) : entry->check,
			policy->checks[i].options,
		};

		if (!policy->checks[i].enabled)
			continue;
		if (!check.check) {
			result_fail(failure, RESULT_FAILED, "plug-in %s no longer has the check %s",
				    entry->plugin, id);
			return -ENOENT;
		}
		g_array_append_vals(checks, &check, 1);
	}
	return 0;
}

static bool is_suppressed(const void *scope, const struct result *result,
			  const struct finding *finding)
{
	return suppression_scope_covers(scope, result, finding);
}

static json_object *check_in_worker(const void *argument, const struct worker_services *services)
{
	const struct job *job = argument;
	const struct policy *policy = job->request->policy;
	g_autoptr(GPtrArray) loaded = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) checks = g_array_new(false, false, sizeof(struct engine_check));
	AUTO(result) failure = result_new();

	if (gather_checks(job, loaded, checks, failure) < 0)
		return result_encode(failure);

	const struct engine_job engine_job = {
		.files = services->files,
		.path = job->request->path && S_ISREG(job->request->input->stat.st_mode)
				? job->request->file
				: NULL,
		.required_integrity = job->request->required_integrity,
		.image_roots = services->image_roots,
		.threads = services->threads,
		.checks = (const void *)checks->data,
		.check_count = checks->len,
		/* A converter's view has no names and no workloads. */
		.consumer = job->request->fold ? policy->consumer & PV_FOR_FLAMEGRAPH
					       : policy->consumer,
		.fold = job->request->fold,
		.workloads = policy->workloads->len ? (const char *const *)policy->workloads->pdata
						    : NULL,
		.targets =
			policy->targets->len ? (const char *const *)policy->targets->pdata : NULL,
		.this_host = job->this_host,
		.is_suppressed = is_suppressed,
		.suppressions = &job->scope,
		.progress = services->progress,
		.progress_context = services->progress_context,
	};
	AUTO(result) result = engine_run(&engine_job);

	result_shortlist(result, is_suppressed, &job->scope);
	return result_encode(result);
}

static void on_done(void *context, const struct worker_report *outcome)
{
	const struct check_task *check_task = context;
	struct check_task_report report = {
		.end = outcome->end,
		.printed = outcome->printed,
		.try_one_core = outcome->end == WORKER_OUT_OF_MEMORY && check_task->cores > 1,
	};
	g_autofree char *error = NULL;
	AUTO(result) result = NULL;

	if (outcome->answer &&
	    result_decode(outcome->answer, check_task->registry, &result, &error) < 0)
		report.end = WORKER_CRASHED;
	if (!result) {
		result = result_new();
		result_fail(result, RESULT_FAILED, "%s", error ?: outcome->error);
		result->transient = outcome->end == WORKER_OPEN_HUNG;
	}
	report.result = result;
	check_task->done(check_task->context, &report);
}

static void on_progress(void *context, double fraction)
{
	const struct check_task *check_task = context;

	if (check_task->progress)
		check_task->progress(check_task->context, fraction);
}

static GArray *list_image_roots(const struct check_task_request *request)
{
	const struct policy *policy = request->policy;
	g_autofree char *maps_folder = request->path ? input_maps_folder(request->path) : NULL;
	g_autofree char *folder = maps_folder ? g_path_get_dirname(maps_folder) : NULL;
	GArray *image_roots = image_roots_new();

	image_roots_add(image_roots, IMAGE_ROOT_SORTED_MAPS, maps_folder);
	image_roots_add(image_roots, IMAGE_ROOT_BESIDE, folder);
	image_roots_add(image_roots, IMAGE_ROOT_BESIDE, request->arrival_folder);
	image_roots_add_all(image_roots, IMAGE_ROOT_BINARY, policy->binaries);
	image_roots_add_all(image_roots, IMAGE_ROOT_SYMFS, policy->symfs);
	image_roots_add(image_roots, IMAGE_ROOT_VMLINUX, policy->vmlinux);
	image_roots_add_all(image_roots, IMAGE_ROOT_BUILDID_DIR, policy->buildid_dirs);
	image_roots_add(image_roots, IMAGE_ROOT_BUILDID_DIR, request->user_buildid_dir);
	/* AT_EACCESS counts the daemon's capabilities. */
	if (reader_rights_are_unlimited(&request->input->rights) &&
	    faccessat(AT_FDCWD, SETTINGS_HOST_CACHE, X_OK, AT_EACCESS) == 0)
		image_roots_add(image_roots, IMAGE_ROOT_BUILDID_DIR, SETTINGS_HOST_CACHE);
	image_roots_add(image_roots, IMAGE_ROOT_HOST, "/");
	return image_roots;
}

static void close_plugin(void *plugin)
{
	fd_close(&((struct open_plugin *)plugin)->fd);
}

static bool is_open(const GArray *plugins, const char *path)
{
	for (size_t i = 0; i < plugins->len; i++)
		if (g_str_equal(g_array_index(plugins, struct open_plugin, i).path, path))
			return true;
	return false;
}

/* Each worker needs a file offset of its own, since the dynamic loader uses read(). */
static int open_plugins(const struct policy *policy, GArray *plugins, char **ret_error)
{
	g_array_set_clear_func(plugins, close_plugin);
	for (size_t i = 0; i < registry_count(policy->registry); i++) {
		const char *path = registry_at(policy->registry, i)->plugin;

		if (!path || !policy->checks[i].enabled || is_open(plugins, path))
			continue;

		const int fd =
			reopen_regular(registry_plugin_fd(policy->registry, path), AT_FDCWD, path);

		if (fd < 0)
			return FAIL(ret_error, fd, "cannot open the plug-in %s: %s", path,
				    open_regular_error(fd));
		g_array_append_vals(plugins, &(struct open_plugin){ path, fd }, 1);
	}
	return 0;
}

static unsigned cores_for(const struct check_task_request *request)
{
	const struct recording_files *files = &request->input->files;
	uint64_t size_bytes = (uint64_t)request->input->stat.st_size;
	struct stat part;

	for (size_t i = 0; i < files->part_count; i++)
		size_bytes += fstat(files->parts[i].fd, &part) == 0 ? (uint64_t)part.st_size : 0;
	return (unsigned)CLAMP(size_bytes / BYTES_PER_THREAD, 1,
			       MIN(1 + request->idle_cores, limits_most_threads(&request->limits)));
}

unsigned check_task_cores(const struct check_task *check_task)
{
	return check_task->cores;
}

int check_task_start(sd_event *event, const struct check_task_request *request,
		     struct check_task **ret, char **ret_error)
{
	g_autoptr(GArray) plugins = g_array_new(false, false, sizeof(struct open_plugin));
	g_autoptr(GArray) image_roots = list_image_roots(request);
	g_autoptr(GArray) fds = g_array_new(false, false, sizeof(int));
	AUTO(check_task) check_task = g_new(struct check_task, 1);

	*check_task = (struct check_task){
		.cores = cores_for(request),
		.registry = request->policy->registry,
		.done = request->done,
		.progress = request->progress,
		.context = request->context,
	};

	int r = open_plugins(request->policy, plugins, ret_error);

	if (r < 0)
		return r;
	if (request->fold)
		g_array_append_vals(fds, &request->fold->fd, 1);
	for (size_t i = 0; i < plugins->len; i++)
		g_array_append_val(fds, g_array_index(plugins, struct open_plugin, i).fd);

	g_autofree char *path = request->file ? g_canonicalize_filename(request->file, NULL) : NULL;
	g_autoptr(GHashTable) labels = labels_new();

	labels_merge(labels, request->policy->labels);
	labels_merge(labels, request->labels);

	const struct job job = { .request = request,
				 .plugins = plugins,
				 .this_host = g_get_host_name(),
				 .scope = { request->policy->suppressions, path, labels,
					    request->assumed_host, (uint64_t)g_get_real_time() } };
	const struct worker_task task = {
		.sandbox = request->sandbox,
		.limits = request->limits,
		.input = request->input,
		.fds = (const void *)fds->data,
		.fd_count = fds->len,
		.threads = check_task->cores,
		.image_roots = image_roots,
		.openers = request->openers,
		.run = check_in_worker,
		.argument = &job,
		.done = on_done,
		.progress = on_progress,
		.context = check_task,
	};

	r = worker_start(event, &task, &check_task->worker, ret_error);
	if (r == 0)
		*ret = g_steal_pointer(&check_task);
	return r;
}

void check_task_free(struct check_task *check_task)
{
	if (!check_task)
		return;

	worker_free(check_task->worker);
	g_free(check_task);
}
