#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/log.h"
#include "base/shell_word.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "config/names.h"

static const struct {
	const char *name;
	const struct verb *verb;
	const char *about;
} verbs[] = {
	{ "check", &check_verb, "judge recordings, and print what is wrong with them" },
	{ "stacks", &stacks_verb, "print a recording's call stacks for a flame graph" },
	{ "inspect", &inspect_verb, "say whether programs and libraries can be profiled" },
	{ "watch", &watch_verb, "judge every recording that arrives in a spool" },
	{ "recheck", &recheck_verb, "have the daemon judge recordings again" },
	{ "collect", &collect_verb, "save the binaries and maps that a fresh recording needs" },
	{ "repair", &repair_verb, "write a repaired copy of a recording" },
	{ "report", &report_verb, "sum up a fleet's findings, and name the culprits" },
	{ "list", &list_verb, "list the checks" },
	{ "explain", &explain_verb, "say what a check finds, and what to do about it" },
	{ "config", &config_verb, "print or verify the configuration" },
};

static void print_help(FILE *stream)
{
	fputs("Usage: perfvet COMMAND [OPTIONS]\n\n"
	      "Tells which perf.data recordings can be trusted, why not, and what to do.\n\n"
	      "Commands:\n",
	      stream);
	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
		fprintf(stream, "  %-9s%s\n", verbs[i].name, verbs[i].about);
	fputs("\nStart with `perfvet check perf.data`. `perfvet COMMAND --help` lists a command's\n"
	      "options, and `perfvet --version` prints the version.\n",
	      stream);
}

static enum exit_status run_verb(int argc, char **argv)
{
	const char *names[G_N_ELEMENTS(verbs) + 1] = { NULL };

	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
		if (g_str_equal(argv[0], verbs[i].name))
			return verb_run(verbs[i].verb, argc, argv);
		names[i] = verbs[i].name;
	}

	g_autofree char *error = name_unknown("command", argv[0], names);
	g_autofree char *path = shell_path(argv[0]);

	if (file_exists(argv[0]))
		log_line("a command is missing; did you mean `perfvet check %s`?", path);
	else if (argv[0][0] == '-')
		log_line("options go after the command, as in `perfvet check %s ...`", argv[0]);
	else
		log_line("%s", error);
	return EXIT_TROUBLE;
}

static enum exit_status dispatch(int argc, char **argv)
{
	static const char *const help[] = { "help", "--help", "-h", NULL };
	static const char *const version[] = { "version", "--version", "-V", NULL };

	if (argc == 0) {
		print_help(stderr);
		return EXIT_TROUBLE;
	}
	if (g_strv_contains(version, argv[0])) {
		puts("perfvet " PERFVET_VERSION);
		return EXIT_CLEAN;
	}
	if (!g_strv_contains(help, argv[0]))
		return run_verb(argc, argv);
	if (argc > 1)
		return run_verb(2, (char *[]){ argv[1], (char *)"--help", NULL });

	print_help(stdout);
	return EXIT_CLEAN;
}

static void prepare_descriptors(void)
{
	struct rlimit limit;

	/* A closed standard stream's number must not go to a recording. Using it still fails. */
	for (int fd = 0; fd <= fileno(stderr); fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH);

	/* A directory recording has a file for each CPU. */
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int main(int argc, char **argv)
{
	prepare_descriptors();

	const enum exit_status status = dispatch(MAX(argc - 1, 0), argv + 1);

	if (status != EXIT_TROUBLE && (fflush(stdout) != 0 || ferror(stdout)))
		return (int)verb_fail("cannot write to standard output: %s", g_strerror(errno));
	return (int)status;
}
