#include "support/stacks.h"

#define MAPPING_BYTES 0x100000

struct stacks *stacks_open(const char *perf_version, enum cpu_family family,
			   const struct rec_event *event)
{
	if (family == CPU_X86_64 && !x86_supported)
		skip();

	struct stacks *stacks = g_new0(struct stacks, 1);
	struct rec_event with_chains = *event;
	struct rec *rec;

	stacks->vet =
		vet_new(.arch = family == CPU_A64 ? "aarch64" : "x86_64", .recorder = perf_version);
	stacks->vet->job.consumer = PV_FOR_FLAMEGRAPH;
	stacks->app = framed_new(family, VET_APP, 0);
	rec = stacks->vet->rec;
	with_chains.with |= PERF_SAMPLE_CALLCHAIN;
	rec_add_event(rec, &with_chains);
	rec_exec(rec, "app");
	rec_map(rec, &stacks->app->file);
	rec_mmap(rec, .path = "/lib/libc.so.6", .start = STACKS_LIBC, .size = MAPPING_BYTES);
	rec_mmap(rec, .path = "/lib/libother.so", .start = STACKS_LIBRARY, .size = MAPPING_BYTES);
	rec_mmap(rec, .path = "//anon", .start = STACKS_JIT, .size = MAPPING_BYTES);
	rec_mmap(rec, .path = "[stack]", .start = STACKS_TOP - MAPPING_BYTES, .size = MAPPING_BYTES,
		 .data = true);
	vet_allow(stacks->vet, "too-few-samples");
	vet_allow(stacks->vet, "unnamed-samples");
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	vet_free(stacks->vet);
	framed_free(stacks->app);
	g_free(stacks);
}

void stacks_add_chain(struct stacks *stacks, unsigned count, const struct rec_sample *sample)
{
	struct rec_sample at_leaf = *sample;

	at_leaf.ip = sample->frames[1];
	while (count-- > 0)
		rec_add_sample(stacks->vet->rec, &at_leaf);
}

void stacks_run(struct stacks *stacks)
{
	objfile_save(&stacks->app->file, stacks->vet->symfs);
	vet_run(stacks->vet);
}

enum pv_stack_state stacks_state(const struct stacks *stacks, size_t sample)
{
	return spy_sample(stacks->vet->seen, sample)->sample.stack_state;
}

void stacks_dump(struct stacks *stacks, unsigned count, const struct stacks_dump *dump)
{
	struct rec *rec = stacks->vet->rec;
	const size_t size = rec->events[rec->event].user_stack_size;
	const uint64_t sp = STACKS_TOP - dump->depth_bytes;
	const uint64_t registers[] = { [6] = sp + dump->frame_pointer, [7] = sp, [8] = dump->ip };
	AUTO(blob) bytes = blob_new(false);

	blob_fill(bytes, 0, size);
	for (const struct stacks_word *word = dump->words; word->value; word++)
		if (word->offset < size)
			blob_set(bytes, word->offset, word->value, 8);
	while (count-- > 0)
		rec_sample(rec, .ip = dump->ip, .user_registers = registers,
			   .user_stack = bytes->data,
			   .user_stack_used = dump->copied_bytes ?: size);
}
