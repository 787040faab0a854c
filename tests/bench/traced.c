#include "bench/traced.h"

#include <err.h>
#include <fcntl.h>

#include "engine/first_pass.h"

struct examination *traced_open(struct traced *traced, const char *path)
{
	struct examination *examination = &traced->examination;

	traced->job = (struct engine_job){ .files = { .data_fd = open(path, O_RDONLY | O_CLOEXEC),
						      .scratch_fd = -1,
						      .kcore_fd = -1,
						      .kallsyms_fd = -1,
						      .archive_fd = -1 } };
	*examination = (struct examination){ .job = &traced->job,
					     .result = result_new(),
					     .perfdata = perfdata_new(&traced->job.files) };
	if (perfdata_open(examination->perfdata) < 0)
		errx(1, "%s: %s", path, examination->perfdata->problems.error);

	first_pass_init(examination);
	if (first_pass_run(examination) < 0 || examination->trace.aux.fragments->len == 0)
		errx(1, "%s has no trace", path);
	return examination;
}
