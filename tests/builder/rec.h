/*
 * Writes a perf.data recording, one call per record:
 *
 *	AUTO(rec) rec = rec_new(.big_endian = true);
 *
 *	rec_event(rec, .with = PERF_SAMPLE_BRANCH_STACK);
 *	rec_mmap(rec, .path = "/bin/app", .start = 0x1000, .size = 0x1000);
 *	rec_sample(rec, .ip = 0x1010, BRANCHES(BR(0x1040, 0x1010), BR(0x1000, 0x1030)));
 *
 * A member left out gets a sound default. Calls that write a record return its file offset.
 */
#ifndef PERFVET_BUILDER_REC_H
#define PERFVET_BUILDER_REC_H

#include <linux/perf_event.h>
#include <stdio.h>
#include <zstd.h>

#include "builder/blob.h"

#define REC_PID 4242
#define REC_HOST "web-17"
#define REC_START_TIME UINT64_C(1000000000000)
#define REC_TICK UINT64_C(1000)
#define REC_FIRST_ID 100 /* event n has the sample id REC_FIRST_ID + n */
#define REC_MAX_EVENTS 8
#define REC_PLACEHOLDER UINT64_C(0xdeadbeefdeadbeef)

/* Newer than the oldest <linux/perf_event.h> that we build with. */
#define REC_BRANCH_COUNTERS (UINT64_C(1) << 19)

enum rec_user_type {
	REC_HEADER_ATTR = 64,
	REC_HEADER_TRACING_DATA = 66,
	REC_HEADER_BUILD_ID = 67,
	REC_FINISHED_ROUND = 68,
	REC_AUXTRACE_INFO = 70,
	REC_AUXTRACE = 71,
	REC_HEADER_FEATURE = 80,
	REC_COMPRESSED = 81,
	REC_COMPRESSED2 = 83,
};

enum rec_feature {
	REC_FEATURE_BUILD_ID = 2,
	REC_FEATURE_HOSTNAME = 3,
	REC_FEATURE_OSRELEASE = 4,
	REC_FEATURE_VERSION = 5,
	REC_FEATURE_ARCH = 6,
	REC_FEATURE_NRCPUS = 7,
	REC_FEATURE_CPUDESC = 8,
	REC_FEATURE_CPUID = 9,
	REC_FEATURE_CMDLINE = 11,
	REC_FEATURE_EVENT_DESC = 12,
	REC_FEATURE_BRANCH_STACK = 15,
	REC_FEATURE_PMU_MAPPINGS = 16,
	REC_FEATURE_GROUP_DESC = 17,
	REC_FEATURE_AUXTRACE = 18,
	REC_FEATURE_DIR_FORMAT = 24,
	REC_FEATURE_COMPRESSED = 27,
	REC_FEATURE_CLOCK_DATA = 29,
	REC_FEATURE_LIMIT = 256,
};

enum rec_flag_layout {
	REC_FLAGS_NATIVE,
	REC_FLAGS_MIRRORED, /* the bit-field order of the other byte order */
	REC_FLAGS_BYTE_SWAPPED,
};

struct rec_options {
	const char *path; /* NULL: in memory */
	bool pipe;
	bool bare; /* records with no header, as in a directory's data.N */
	bool killed; /* the header is never completed and no feature is written */
	bool big_endian;
	bool narrow_words; /* a 32-bit writer */
	bool old_magic; /* PERFFILE */
	bool attrs_last; /* after the features, as when perf inject makes a file of a pipe */
	uint32_t attr_size;
	enum rec_flag_layout flag_layout;
	enum rec_user_type compression; /* REC_COMPRESSED or REC_COMPRESSED2 */
	size_t compression_chunk; /* cut the records every so many bytes, and not at rounds */
	uint64_t recorded_at_sec; /* the wall clock at REC_START_TIME */

	/* An empty text leaves the feature out. */
	const char *host;
	const char *kernel;
	const char *arch;
	const char *recorder;
	const char *cpu_model;
	const char *cpu_id;
	const char *command_line;
};

struct rec_event {
	const char *name;
	const char *pmu; /* names `type` */
	uint32_t type;
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
	uint64_t period;
	/* sample_type is IDENTIFIER, IP, TID, TIME, CPU and PERIOD, changed by these two. */
	uint64_t with;
	uint64_t without;
	uint64_t read_format;
	uint64_t branch_filter; /* with a branch stack, 0 means PERF_SAMPLE_BRANCH_ANY */
	uint64_t user_registers;
	uint64_t interrupt_registers;
	uint32_t user_stack_size;
	uint16_t max_stack;
	uint32_t group_size; /* it leads this many events, itself included */
	bool exclude_user;
	bool exclude_kernel;
	bool exclude_callchain_user;
	bool defer_callchain;
	bool no_sample_id_all;
	bool freq; /* `period` is samples per second */
	bool enable_on_exec;
	bool build_id; /* --buildid-mmap */
	bool use_clockid;
	bool context_switch;
	uint8_t clockid;
	uint8_t precise_ip;
};

struct rec {
	/* What the next record carries. Tests set these freely. */
	size_t event;
	uint32_t pid;
	uint32_t tid; /* 0: the same as pid */
	uint32_t cpu;
	uint64_t cgroup; /* its id, for an event with PERF_SAMPLE_CGROUP */
	uint64_t time; /* each record adds REC_TICK, unless it is 0 */

	/* The builder's own. */
	struct rec_options options;
	FILE *file;
	uint64_t size;
	uint64_t data_offset;
	bool started;
	bool finished;
	size_t event_count;
	struct rec_event events[REC_MAX_EVENTS];
	struct blob *features[REC_FEATURE_LIMIT];
	struct blob *body;
	struct blob *uncompressed;
	ZSTD_CCtx *compressor;
};

struct rec *rec_open(const struct rec_options *options);
#define rec_new(...) rec_open(&(const struct rec_options){ __VA_ARGS__ })
void rec_free(struct rec *rec);
DEFINE_AUTO(rec)

/*
 * Later records belong to this event. Except in pipe mode, all events come before the first record;
 * with none, there is one of cycles. Returns its index.
 */
size_t rec_add_event(struct rec *rec, const struct rec_event *event);
#define rec_event(rec, ...) rec_add_event(rec, &(const struct rec_event){ __VA_ARGS__ })

/* The body of a feature, to append to. One made here replaces what the options would give. */
struct blob *rec_feature(struct rec *rec, unsigned number);

/*
 * An entry of the build-id table, or in pipe mode a record. A path in [kernel... is the kernel's.
 */
void rec_build_id(struct rec *rec, const char *path, const char *build_id);

/* Completes the file, once. Returns its descriptor, which stays the recording's. */
int rec_finish(struct rec *rec);

/* These complete the file and then damage or copy it. */
void rec_cut(struct rec *rec, uint64_t size);
void rec_overwrite(struct rec *rec, uint64_t offset, uint64_t value, size_t size_bytes);
struct blob *rec_contents(struct rec *rec);

/* Any record: fill the body that rec_begin() lends. Kernel types get their sample_id trailer. */
struct blob *rec_begin(struct rec *rec);
uint64_t rec_end(struct rec *rec, uint32_t type, uint16_t misc);

/* Bytes outside any record. */
uint64_t rec_raw(struct rec *rec, const void *bytes, size_t size);

uint64_t rec_round(struct rec *rec);

struct rec_branch {
	uint64_t from;
	uint64_t to;
	bool mispredicted;
	bool predicted;
	bool in_transaction;
	bool abort;
	uint16_t cycles;
	uint8_t type;
	uint8_t speculation;
	uint8_t new_type;
	uint8_t privilege;
	uint32_t reserved;
};

/* Fields that the event asks for and that have no member here are filled with a pattern. */
struct rec_sample {
	uint64_t ip;
	uint64_t addr;
	uint64_t period;
	uint64_t id;
	uint64_t time_enabled; /* with PERF_SAMPLE_READ */
	uint64_t time_running;
	uint64_t counter_id;
	uint16_t mode; /* PERF_RECORD_MISC_USER and so on; by default, from the top bit of ip */
	const uint64_t *frames;
	size_t frame_count;
	const struct rec_branch *branches; /* newest first */
	size_t branch_count;
	uint64_t user_stack_used; /* 0: no dump */
	const void *user_stack; /* that many bytes */
	const uint64_t *user_registers; /* by PERF_REG_* number */
	bool no_registers;
	uint64_t simd_vectors; /* of eight words each; two predicate registers come with them */
	bool omit_hw_index;
	int surplus_bytes; /* makes the record longer or shorter than its fields */
};

#define BR(source, target, ...)                               \
	{                                                     \
		.from = (source), .to = (target), __VA_ARGS__ \
	}
#define REC_LIST(type, pointer, count, ...)       \
	.pointer = (const type[]){ __VA_ARGS__ }, \
	.count = sizeof((const type[]){ __VA_ARGS__ }) / sizeof(type)
#define BRANCHES(...) REC_LIST(struct rec_branch, branches, branch_count, __VA_ARGS__)
#define FRAMES(...) REC_LIST(uint64_t, frames, frame_count, __VA_ARGS__)

uint64_t rec_add_sample(struct rec *rec, const struct rec_sample *sample);
#define rec_sample(rec, ...) rec_add_sample(rec, &(const struct rec_sample){ __VA_ARGS__ })

/* A start with the top bit set makes it the kernel's. */
struct rec_mmap {
	const char *path;
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	const char *build_id; /* carried in the record, in place of the inode */
	uint64_t inode;
	bool old_style; /* MMAP, not MMAP2 */
	bool data; /* not executable */
	uint16_t misc; /* further bits */
};

uint64_t rec_add_mmap(struct rec *rec, const struct rec_mmap *mmap);
#define rec_mmap(rec, ...) rec_add_mmap(rec, &(const struct rec_mmap){ __VA_ARGS__ })

uint64_t rec_comm(struct rec *rec, const char *name);
uint64_t rec_exec(struct rec *rec, const char *name);
/* The current task is the parent. A thread has its parent's pid. */
uint64_t rec_fork(struct rec *rec, uint32_t pid, uint32_t tid);
/* What perf makes up for a process that was already running. */
uint64_t rec_made_up_fork(struct rec *rec, uint32_t pid);
/* Gives `rec->cgroup` its path. */
uint64_t rec_cgroup(struct rec *rec, const char *path);
uint64_t rec_mount_namespace(struct rec *rec, uint64_t inode);
uint64_t rec_exit(struct rec *rec);
uint64_t rec_lost(struct rec *rec, uint64_t count);
uint64_t rec_lost_samples(struct rec *rec, uint64_t count);
uint64_t rec_throttle(struct rec *rec, uint64_t stream_id);
uint64_t rec_unthrottle(struct rec *rec, uint64_t stream_id);
uint64_t rec_ksymbol(struct rec *rec, const char *name, uint64_t start, uint32_t size);
/* The bytes are hexadecimal, in memory order. */
uint64_t rec_text_poke(struct rec *rec, uint64_t address, const char *before, const char *after);

/* The user frames that the thread's latest samples left out. */
#define REC_COOKIE UINT64_C(0x700000001) /* that every deferred chain has */
uint64_t rec_deferred_chain(struct rec *rec, const uint64_t *frames, size_t count);

uint64_t rec_itrace_start(struct rec *rec);
uint64_t rec_hw_id(struct rec *rec, uint64_t hw_id);
uint64_t rec_aux(struct rec *rec, uint64_t aux_offset, uint64_t size, uint64_t flags);
/* For the current CPU's buffer, or with `per_thread` the current thread's. */
uint64_t rec_auxtrace(struct rec *rec, uint64_t aux_offset, const struct blob *trace,
		      bool per_thread);

#endif
