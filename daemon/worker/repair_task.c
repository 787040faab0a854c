#include "worker/repair_task.h"

#include "base/json_file.h"
#include "repair/repair.h"
#include "worker/wire.h"

static json_object *run_repair(const void *argument, const struct worker_services *services)
{
	struct repair_job job = *(const struct repair_job *)argument;

	job.image_roots = services->image_roots;
	job.files = services->files;
	AUTO(repair_log) log = repair_run(&job);

	return wire_encode(repair_log_members, log);
}

struct repair_log *repair_in_worker(const struct repair_request *request)
{
	const struct policy *policy = request->policy;
	const bool for_converter = policy->consumer & PV_FOR_CONVERTERS;
	g_autoptr(GArray) image_roots = image_roots_new();
	const struct repair_job job = {
		.output_fds = request->output_fds,
		.flag_options = policy_check(policy, "branch-flags-endian")->options,
		.consumer = policy->consumer,
		.targets = (const char *const *)policy->targets->pdata,
	};

	/* A build-id is written back only from a file that the user named. */
	if (for_converter) {
		image_roots_add_all(image_roots, IMAGE_ROOT_BINARY, policy->binaries);
		image_roots_add_all(image_roots, IMAGE_ROOT_SYMFS, policy->symfs);
	}

	const struct worker_task task = {
		.limits = request->limits,
		.input = request->input,
		.fds = request->output_fds,
		.fd_count = for_converter ? 1 : request->input->files.part_count + 1,
		.image_roots = image_roots,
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
