/* Turns the operands of `check` into the recordings that they may stand for. */
#ifndef PERFVET_CLI_PATHS_H
#define PERFVET_CLI_PATHS_H

#include "input/input.h"

struct input_path {
	char *path; /* "-" is standard input */
	enum input_trust trust;
	size_t operand; /* the one that it came from */
	char *error; /* set for a folder that cannot be listed */
};

/*
 * Returns an array of struct input_path, in the operands' order. A folder is replaced by all under
 * it, sorted, except for hidden names, and the archives and findings that belong to a recording.
 */
GArray *paths_expand(char *const *operands, size_t count);

int input_path_open(const struct input_path *input_path, struct input **ret, char **ret_error);

#endif
