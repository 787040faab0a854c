/* Checks many recordings at once, and hands over their verdicts in order. */
#ifndef PERFVET_CLI_BATCH_H
#define PERFVET_CLI_BATCH_H

#include "cli/paths.h"
#include "config/settings.h"
#include "engine/engine.h"
#include "verdict/verdict.h"

/* Borrowed until the callback returns. */
struct batch_outcome {
	const struct input_path *input_path;
	const struct verdict *verdict;
	const char *error; /* the cause of STATUS_FAILED; else NULL */
	bool stray; /* found in a folder, and neither a recording nor named like one */
	const char *printed; /* what a plug-in or a crashing worker printed, unescaped; or NULL */
};

/*
 * `input_paths` holds struct input_path. A negative errno from `take` ends the batch, as a
 * failure of standard output. Errors are logged. `fold` is NULL unless there is only one path.
 */
int batch_run(const struct settings *settings, const GArray *input_paths,
	      const struct fold_request *fold,
	      int (*take)(void *context, const struct batch_outcome *outcome), void *context);

#endif
