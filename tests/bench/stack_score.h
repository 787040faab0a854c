/* Runs the engine over a recording, and holds its verdict on each stack to the truth. */
#ifndef PERFVET_BENCH_STACK_SCORE_H
#define PERFVET_BENCH_STACK_SCORE_H

#include <glib.h>
#include <perfvet/check.h>

struct stack_truth {
	bool rooted;
	bool whole;
};

/* By the sample's time. */
GHashTable *stack_truths_new(void);
void stack_truths_add(GHashTable *truths, uint64_t time, struct stack_truth truth);

/* With images under `root`. The check's callbacks get `context` from stack_trial_context(). */
void stack_trial_run(int fd, const char *root, const struct pv_check *check, void *context);
void *stack_trial_context(void);

/* Prints one line. False if whole or not agrees with the truth for under 99% of the stacks. */
bool stack_score(const char *title, int fd, const char *root, GHashTable *truths);

#endif
