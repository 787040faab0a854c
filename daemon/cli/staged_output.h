/* The output of `repair`, which takes its name only when it is complete. */
#ifndef PERFVET_CLI_STAGED_OUTPUT_H
#define PERFVET_CLI_STAGED_OUTPUT_H

#include "input/input.h"

struct staged_output {
	char *target;
	char *folder; /* hidden, beside the target */
	char *path; /* the file or directory in it that becomes the target */
	GArray *fds; /* int: an empty file for the data, then in a directory one for each part */
	bool directory;
};

/*
 * Refuses a target that is part of the input, or that it would be harmful to replace. If the
 * output is a directory, as the input then is, copies all that lies beside the data, such as
 * kcore_dir. The error does not repeat `target`.
 */
int staged_output_new(const struct input *input, const char *input_path, const char *target,
		      bool directory, struct staged_output **ret, char **ret_error);

int staged_output_publish(struct staged_output *staged, char **ret_error);

/* Removes whatever was not published. */
void staged_output_free(struct staged_output *staged);
DEFINE_AUTO(staged_output)

#endif
