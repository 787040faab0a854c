/* What the libFuzzer targets have in common. tests/fuzz.mk runs them. */
#ifndef PERFVET_FUZZ_FUZZ_H
#define PERFVET_FUZZ_FUZZ_H

#include "builder/objfile.h"
#include "config/policy.h"
#include "result/result.h"

/* Each target defines these two. fuzz_write_seeds() calls fuzz_seed() for each of its seeds. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void fuzz_write_seeds(void);

/* Has the seeds written into the folder $FUZZ_SEEDS, if that is set. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
void fuzz_seed(const void *bytes, size_t size);

/* The small program of that family which the seeds run, and which fuzz_examine() finds. */
const struct objfile *fuzz_image(enum cpu_family family);

/* Runs every check over the recording, and sends the result the way that a worker's goes. */
void fuzz_examine(int fd, enum pv_consumer consumer);

/* The same with one more file under the root. Aborts if the check `silent` has a finding. */
void fuzz_examine_with(int fd, const char *path, const struct blob *file, const char *silent);

void fuzz_repair(int fd, enum pv_consumer consumer);

/* Aborts unless every sink's rendering of the result is text. */
void fuzz_render(const struct result *result, const struct policy *policy);

int fuzz_memory_file(const void *bytes, size_t size);

#endif
