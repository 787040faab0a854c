/*
 * The start functions of threads. One that keeps no frame pointer, like that of std::thread, is the
 * last frame of all its thread's stacks, and those stacks have lost nothing.
 */
#ifndef PERFVET_UNWIND_THREAD_STARTS_H
#define PERFVET_UNWIND_THREAD_STARTS_H

#include "unwind/frame_tables.h"

enum thread_start_answer {
	THREAD_START_UNASKED,
	THREAD_START_NO, /* other code calls it by name */
	THREAD_START_MAYBE, /* no code is seen to call it by name */
	THREAD_START_YES, /* the binary passes it to pthread_create() */
};

struct thread_starts;

struct thread_starts *thread_starts_new(struct frame_tables *tables);
void thread_starts_free(struct thread_starts *starts);

/*
 * About the function that holds the link address. Unless the stack `has_callee` of it, the answer
 * is never THREAD_START_MAYBE. It reads 2 MiB of code at most, however large the binary is.
 */
enum thread_start_answer thread_starts_ask(struct thread_starts *starts, uint64_t address,
					   bool has_callee);

#endif
