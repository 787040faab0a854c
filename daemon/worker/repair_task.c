#include "worker/repair_task.h"

#include "base/json_file.h"
#include "repair/repair.h"
#include "worker/wire.h"

static json_object *run_repair(const void *argument, const struct worker_services *services)
{
	struct repair_job job = *(const struct repair_job *)argument;

	job.image_roots = services->image_roots;
	job.files.scratch_fd = services->scratch_fd;
	job.files.scratch_limit_bytes = services->scratch_limit_bytes;
	AUTO(repair_log) log = repair_run(&job);

	return wire_encode(repair_log_members, log);
}

static void add_image_roots(GArray *image_roots, enum image_root_kind kind, const GPtrArray *paths)
{
	for (size_t i = 0; i < paths->len; i++)
		g_array_append_vals(image_roots, &(struct image_root){ kind, paths->pdata[i] }, 1);
}

struct repair_log *repair_in_worker(const struct repair_request *request)
{
	g_autoptr(GArray) fds = input_fds(request->input);
	const struct policy *policy = request->policy;
	const bool for_converter = policy->consumer & PV_FOR_CONVERTERS;
	g_autoptr(GArray) image_roots = g_array_new(false, false, sizeof(struct image_root));
	const struct repair_job job = {
		.files = request->input->files,
		.output_fds = request->output_fds,
		.flag_options = policy_check(policy, "branch-flags-endian")->options,
		.consumer = policy->consumer,
		.targets = (const char *const *)policy->targets->pdata,
	};

	/* A build-id is written back only from a file that the user named. */
	if (for_converter) {
		add_image_roots(image_roots, IMAGE_ROOT_BINARY, policy->binaries);
		add_image_roots(image_roots, IMAGE_ROOT_SYMFS, policy->symfs);
	}
	g_array_append_vals(fds, job.output_fds,
			    for_converter ? 1 : (unsigned)job.files.part_count + 1);

	const struct worker_task task = {
		.limits = request->limits,
		.fds = (const void *)fds->data,
		.fd_count = fds->len,
		.reads_stream = !S_ISREG(request->input->stat.st_mode),
		.image_roots = (const void *)image_roots->data,
		.image_root_count = image_roots->len,
		.interruptions = *request->interruptions,
		.run = run_repair,
		.argument = &job,
	};
	struct repair_log *log = repair_log_new();
	g_autoptr(json_object) answer = worker_call(task, &log->error);

	if (answer && wire_decode(repair_log_members, answer, log) && !log->error)
		log->error = g_strdup("the worker's answer makes no sense");
	return log;
}
