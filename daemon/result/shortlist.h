/* A system-wide recording can have thousands of images, and a reader has patience for few. */
#ifndef PERFVET_RESULT_SHORTLIST_H
#define PERFVET_RESULT_SHORTLIST_H

#include "result/result.h"

#define SHORTLIST_FINDINGS_PER_CHECK 16

typedef bool finding_test(const void *context, const struct result *result,
			  const struct finding *finding);

/*
 * Keeps the worst findings of each check in each workload, and counts the others in one more
 * finding. If that is still too much for a worker's answer, it keeps fewer of each, and at last
 * treats the least busy workloads as one.
 *
 * Where a check has too many, those that `is_suppressed` accepts go first, and are counted in
 * `result->suppressed`. They then neither crowd out the others nor come back as "more".
 */
void result_shortlist(struct result *result, finding_test *is_suppressed, const void *context);

#endif
