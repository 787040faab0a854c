/*
 * The build-id cache that `collect` fills: .build-id/XX/REST/elf and so on, as perf names them. A
 * file's modification time says when a recording last needed it.
 */
#ifndef PERFVET_CLI_BUILD_CACHE_H
#define PERFVET_CLI_BUILD_CACHE_H

#include "collect/plan.h"

/* Makes the folder if need be, and waits until no other `collect` has it. Closing releases it. */
int build_cache_lock(const char *path);

/* Marks the item as needed now. Returns its size, or a negative errno if the cache lacks it. */
int64_t build_cache_touch(int cache_fd, const struct plan_item *item);

/* The folder for the item's file, made if need be. No link is followed. */
int build_cache_open_folder(int cache_fd, const struct plan_item *item);

/*
 * Removes the files that were needed longest ago, until those that are not among `kept` take at
 * most so many bytes.
 */
void build_cache_trim(int cache_fd, const GPtrArray *kept, uint64_t most_bytes);

#endif
