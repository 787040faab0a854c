/* Runs the engine over a recording, and holds its verdict on each stack to the truth. */
#ifndef PERFVET_BENCH_STACK_SCORE_H
#define PERFVET_BENCH_STACK_SCORE_H

#include <glib.h>
#include <perfvet/check.h>

#define MOST_FRAMES 127

/* Only the offsets in a page are compared, and a caller's may be that of either byte at the return.
 */
struct true_stack {
	size_t count; /* up to and including the root; 0 if the stack is not known */
	struct true_frame {
		uint64_t address;
		uint64_t function;
	} frames[MOST_FRAMES + 1];
};

struct stack_truth {
	bool rooted; /* these two are of what the recording holds */
	bool whole;
	struct true_stack stack;
};

/* By the sample's time. */
GHashTable *stack_truths_new(void);
void stack_truths_add(GHashTable *truths, uint64_t time, struct stack_truth truth);

/* With images under `root`. The check's callbacks get `context` from stack_trial_context(). */
void stack_trial_run(int fd, const char *root, const struct pv_check *check, void *context);
void *stack_trial_context(void);

/*
 * Prints two lines. False if whole or not agrees with the truth for under 99% of the stacks, or if
 * under 99.5% of those that `perfvet stacks` leaves unmarked are the true ones.
 */
bool stack_score(const char *title, int fd, const char *root, GHashTable *truths);

#endif
