/* The host's side of <perfvet/command.h>, and the commands of perfvet that remedies name. */
#include <perfvet/binary.h>
#include <perfvet/command.h>

#include "base/shell_word.h"
#include "common/host.h"
#include "engine/run.h"

const char *pv_shell_quote(struct pv_run *run, const char *text)
{
	g_autofree char *word = shell_quote(text);

	return pv_text(run, "%s", word);
}

static const char *path_argument(struct pv_run *run, const char *path)
{
	g_autofree char *word = shell_path(path);

	return pv_text(run, "%s", word);
}

const char *pv_recording_argument(struct pv_run *run)
{
	return path_argument(run, run->examination->job->path ?: "RECORDING");
}

const char *pv_repair_command(struct pv_run *run)
{
	const struct engine_job *job = run->examination->job;
	g_autoptr(GString) command = g_string_new("perfvet repair");

	if (job->consumer & PV_FOR_CONVERTERS)
		g_string_append_printf(command, " --for %s",
				       job->consumer == PV_FOR_BOLT	 ? "bolt"
				       : job->consumer == PV_FOR_AUTOFDO ? "autofdo"
									 : "llvm-profgen");
	FOR_EACH_IMAGE_ROOT (image_root, &run->examination->images)
		if (image_root->kind == IMAGE_ROOT_BINARY || image_root->kind == IMAGE_ROOT_SYMFS)
			g_string_append_printf(command, " --%s %s",
					       image_root->kind == IMAGE_ROOT_BINARY ? "binary"
										     : "symfs",
					       path_argument(run, image_root->path));
	for (size_t i = 0; job->targets && job->targets[i]; i++)
		g_string_append_printf(command, " --target %s",
				       pv_shell_quote(run, job->targets[i]));
	return pv_text(run, "%s %s -o repaired.data", command->str, pv_recording_argument(run));
}

const char *stacks_command(struct pv_run *run)
{
	static const char *const options[] = { [IMAGE_ROOT_BINARY] = "binary",
					       [IMAGE_ROOT_SYMFS] = "symfs",
					       [IMAGE_ROOT_BUILDID_DIR] = "buildid-dir" };
	g_autoptr(GString) command = g_string_new("perfvet stacks");

	/* It reads ~/.debug unasked. */
	FOR_EACH_IMAGE_ROOT (image_root, &run->examination->images)
		if (image_root->kind < G_N_ELEMENTS(options) && options[image_root->kind] &&
		    !g_str_has_suffix(image_root->path, "/.debug"))
			g_string_append_printf(command, " --%s %s", options[image_root->kind],
					       path_argument(run, image_root->path));
	return pv_text(run, "%s %s | flamegraph.pl >graph.svg", command->str,
		       pv_recording_argument(run));
}
