#include <signal.h>

#include "base/log.h"
#include "cli/check.h"
#include "cli/paths.h"
#include "cli/staged_output.h"
#include "output/repairs.h"
#include "worker/repair_task.h"

static const struct option_spec own_options[] = {
	{ "output", "OUT", "the recording to write", 'o' },
	CHECK_FORMAT_OPTION,
	CHECK_FAIL_ON_OPTION,
	{ 0 },
};

/* NULL after the error has been printed. */
static struct repair_log *write_copy(const char *in, const char *out, struct repair_request request)
{
	g_autofree char *error = NULL;
	AUTO(staged_output) staged = NULL;

	if (staged_output_new(request.input, in, out,
			      request.input->files.directory &&
				      !(request.policy->consumer & PV_FOR_CONVERTERS),
			      &staged, &error) < 0) {
		log_line("%s: %s", out, error);
		return NULL;
	}

	request.output_fds = (const void *)staged->fds->data;
	AUTO(repair_log) log = repair_in_worker(&request);

	if (log->error) {
		log_line("%s: %s; %s was not written", in, log->error, out);
		return NULL;
	}
	if (staged_output_publish(staged, &error) < 0) {
		log_line("%s: %s", out, error);
		return NULL;
	}
	return g_steal_pointer(&log);
}

/* The signals that would end us now. One that is ignored, as under nohup, is to stay so. */
static sigset_t fatal_interruptions(void)
{
	static const int candidates[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction action;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
		if (sigaction(candidates[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&signals, candidates[i]);
	return signals;
}

static struct repair_log *repair(const struct settings *settings, const char *in, const char *out)
{
	const sigset_t interruptions = fatal_interruptions();
	g_autofree char *error = NULL;
	AUTO(input) input = NULL;
	struct repair_log *log;

	if (input_path_open(&(struct input_path){ .path = (char *)in, .trust = INPUT_NAMED },
			    &input, &error) < 0) {
		log_line("%s: %s", in, error);
		return NULL;
	}

	/* A signal stops the worker at once, and ends us when the staged output is gone. */
	sigprocmask(SIG_BLOCK, &interruptions, NULL);
	log = write_copy(in, out,
			 (struct repair_request){ .limits = settings->limits,
						  .policy = settings->policy,
						  .input = input,
						  .interruptions = &interruptions });
	sigprocmask(SIG_UNBLOCK, &interruptions, NULL);
	return log;
}

/* What is wrong with the command line as a whole; NULL if nothing is. */
static const char *misuse(const struct options *options, const char *out)
{
	if (options->operand_count != 1)
		return "name one recording, or - for standard input";
	if (!out || !*out)
		return "name the recording to write, with -o OUT";
	if (g_str_equal(out, "-"))
		return "OUT cannot be standard output, where the changes are listed";
	if (input_is_compressed_name(out))
		return "OUT is not compressed, so that perf can read it; name it without .gz, .xz, "
		       ".zst or .bz2";
	if (g_str_equal(options->operands[0], "-") && isatty(STDIN_FILENO))
		return "standard input is a terminal; pipe a recording in";
	return NULL;
}

static enum exit_status run_repair(const struct options *options)
{
	struct check_manner manner;

	if (check_read_manner(options, &manner) < 0)
		return EXIT_TROUBLE;

	const char *out = options_value(options, "output");
	const char *complaint = misuse(options, out);

	if (complaint)
		return options_complain(options, "%s", complaint);

	const char *in = options->operands[0];
	AUTO(repair_log) log = repair(options->settings, in, out);

	if (!log)
		return EXIT_TROUBLE;

	const int r = manner.format == FORMAT_JSON ? repairs_write_json(stdout, log, in, out)
						   : repairs_write_text(stdout, log, in, out);

	if (r < 0)
		return verb_fail("cannot write to standard output: %s", g_strerror(-r));
	return check_paths(options->settings, manner, (char *[]){ (char *)out }, 1);
}

const struct verb repair_verb = {
	.operands = "IN -o OUT",
	.about = "Writes a copy of IN (a file, a directory recording, or - for standard input)\n"
		 "with bad branch entries and placeholder addresses fixed and a cut header\n"
		 "finished. With --for and a converter, OUT is one plain file that the converter\n"
		 "can read, with only the samples of the build that --binary names. Lists the\n"
		 "changes, then checks OUT and exits as `check` does.",
	.groups = OPTIONS_CONFIG | OPTIONS_POLICY,
	.options = own_options,
	.run = run_repair,
};
