/* The verbs. Each is one file, and one line of the table in main.c. */
#ifndef PERFVET_CLI_VERBS_H
#define PERFVET_CLI_VERBS_H

enum exit_status {
	EXIT_CLEAN = 0,
	EXIT_FINDINGS = 1,
	EXIT_TROUBLE = 2, /* perfvet could not do its job, or was called wrongly */
};

/* argv[0] is the verb. */
enum exit_status verb_check(int argc, char **argv);
enum exit_status verb_collect(int argc, char **argv);
enum exit_status verb_config(int argc, char **argv);
enum exit_status verb_explain(int argc, char **argv);
enum exit_status verb_list(int argc, char **argv);
enum exit_status verb_recheck(int argc, char **argv);
enum exit_status verb_repair(int argc, char **argv);
enum exit_status verb_report(int argc, char **argv);
enum exit_status verb_stacks(int argc, char **argv);
enum exit_status verb_inspect(int argc, char **argv);
enum exit_status verb_watch(int argc, char **argv);

#endif
