/* The verbs. Each is one file, and one line of the table in main.c. */
#ifndef PERFVET_CLI_VERBS_H
#define PERFVET_CLI_VERBS_H

enum exit_status {
	EXIT_CLEAN = 0,
	EXIT_FINDINGS = 1,
	EXIT_TROUBLE = 2, /* perfvet could not do its job, or was called wrongly */
};

extern const struct verb check_verb;
extern const struct verb collect_verb;
extern const struct verb config_verb;
extern const struct verb explain_verb;
extern const struct verb list_verb;
extern const struct verb recheck_verb;
extern const struct verb repair_verb;
extern const struct verb report_verb;
extern const struct verb stacks_verb;
extern const struct verb inspect_verb;
extern const struct verb watch_verb;

#endif
