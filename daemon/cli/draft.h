/* The output of `repair`, which takes its name only when it is complete. */
#ifndef PERFVET_CLI_DRAFT_H
#define PERFVET_CLI_DRAFT_H

#include "worker/input.h"

struct draft {
	char *target;
	char *folder; /* hidden, beside the target */
	char *path; /* the file or directory in it that becomes the target */
	GArray *fds; /* int: an empty file for the input's data, then one for each of its parts */
};

/*
 * Refuses a target that is part of the input, or that it would be harmful to replace. For a
 * directory recording, copies all that lies beside the data, such as kcore_dir. The error does not
 * repeat `target`.
 */
int draft_new(const struct input *input, const char *input_path, const char *target,
	      struct draft **ret, char **ret_error);

int draft_publish(struct draft *draft, char **ret_error);

/* Removes whatever was not published. */
void draft_free(struct draft *draft);
DEFINE_AUTO(draft)

#endif
