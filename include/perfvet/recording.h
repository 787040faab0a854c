/*
 * What a recording says about itself: its events, images and mappings.
 *
 * The host owns every structure here and keeps it alive until the check's finish() returns. Later
 * releases add members only at the end, so never copy one or take its size. They may also add
 * values to any enum of this API, so ignore those that you do not know.
 */
#ifndef PERFVET_RECORDING_H
#define PERFVET_RECORDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PV_EXPORT __attribute__((visibility("default")))

/* A CPU, process or thread that the record does not name. */
#define PV_UNKNOWN_ID UINT32_MAX

/* Tools that a recording can be judged for. Values are bits. */
enum pv_consumer {
	PV_FOR_NONE = 0,
	PV_FOR_AUTOFDO = 1 << 0,
	PV_FOR_BOLT = 1 << 1,
	PV_FOR_LLVM_PROFGEN = 1 << 2,
	PV_FOR_FLAMEGRAPH = 1 << 3,
};

/* The consumers that turn branch stacks into a profile for a compiler or optimiser. */
#define PV_FOR_CONVERTERS (PV_FOR_AUTOFDO | PV_FOR_BOLT | PV_FOR_LLVM_PROFGEN)

/* Hardware trace formats. CoreSight, Intel PT and Arm SPE are decoded. */
enum pv_trace_format {
	PV_FORMAT_NONE,
	PV_FORMAT_CORESIGHT,
	PV_FORMAT_INTEL_PT,
	PV_FORMAT_ARM_SPE,
	PV_FORMAT_OTHER,
};

/* What wrote an event's branch records. What counts as a defect depends on it. */
enum pv_producer {
	PV_PRODUCER_NONE, /* the event has no branch records */
	PV_PRODUCER_X86, /* LBR, BRS or BTS */
	PV_PRODUCER_BHRB,
	PV_PRODUCER_BRBE,
	PV_PRODUCER_OTHER_HARDWARE,
	PV_PRODUCER_DECODER, /* perf inject, from CoreSight or Intel PT trace */
	PV_PRODUCER_SPE, /* perf inject, from Arm SPE samples */
};

/* Totals are final when finish() runs. This structure never grows. */
struct pv_totals {
	uint64_t samples;
	uint64_t timed_samples; /* with a time field */
	uint64_t kernel_samples;
	uint64_t callchains; /* samples with at least one frame */
	uint64_t stacks; /* samples with at least one branch entry */
	uint64_t branch_entries; /* in stacks, padding included */
	uint64_t flagged_entries; /* with a flags word other than 0 */
	uint64_t joins; /* neighbouring branches that straight-line code should connect */
};

/* One perf_event_attr. The members named as in <linux/perf_event.h> hold its values. */
struct pv_event {
	size_t index;
	const char *name; /* never NULL */
	uint32_t type;
	uint64_t config;
	uint64_t sample_type;
	uint64_t branch_sample_type;
	uint32_t sample_max_stack; /* 0: the kernel's default */
	uint32_t sample_stack_user;
	bool exclude_user;
	bool exclude_kernel;
	bool exclude_callchain_user;

	enum pv_trace_format trace_format; /* set if the event is a tracer */
	enum pv_producer producer;
	bool decoded; /* its samples were made from trace, not taken by the kernel */
	bool branch_stream; /* each sample is one branch, from ip to addr */
	bool every_branch; /* no filter dropped branches, so neighbours join up */
	bool user_branches_only;
	bool kernel_branches_only;
	bool unknown_fields; /* sample_type has bits newer than this perfvet */
	struct pv_totals totals;

	/* The sum of its samples' weights; see <perfvet/weight.h>. Final when finish() runs. */
	double weight;

	/*
	 * How it was recorded. Newer versions of perf do not store their arguments, so a rule or a
	 * remedy should ask these and not the command line.
	 */
	uint64_t sample_period; /* or, with `freq`, the samples per second */
	bool freq;
	unsigned precise_ip; /* 0 to 3: how many times the event had the modifier p */
	bool build_id; /* --buildid-mmap */
	bool mmap_data; /* -d */
	bool enable_on_exec; /* perf started the workload itself */
	bool defer_callchain;
	bool counts_lost; /* PERF_FORMAT_LOST */
	bool use_clockid; /* -k */
	int32_t clockid;

	enum pv_trace_format decoded_from; /* if `decoded`, and the file still names its tracer */
	bool filter_unknown; /* a decoded branch stream that may be only calls or returns */

	uint64_t config1;
	uint64_t config2;
	uint64_t config3;
};

enum pv_image_kind {
	PV_IMAGE_FILE,
	PV_IMAGE_KERNEL,
	PV_IMAGE_MODULE,
	PV_IMAGE_VDSO,
	PV_IMAGE_ANONYMOUS, /* executable memory with no file */
	PV_IMAGE_SPECIAL, /* BPF programs, trampolines, [vectors] and the like */
};

enum pv_image_presence {
	PV_IMAGE_UNUSED, /* no code address lay in it, so it was not looked for */
	PV_IMAGE_FOUND,
	PV_IMAGE_MISSING,
	PV_IMAGE_OTHER_BUILD, /* --symfs or --vmlinux supplied another build-id */
	PV_IMAGE_REPLACED, /* missing, and the recorded path on this host is another build */
};

/* What plain samples and return addresses say about a file. */
enum pv_sample_fit {
	PV_SAMPLES_UNTOLD,
	PV_SAMPLES_CONTRADICT,
	PV_SAMPLES_AGREE, /* but at too few addresses to rule out chance */
	PV_SAMPLES_PROVE,
};

/* Where the file for an image came from. */
enum pv_image_source {
	PV_SOURCE_FOUND, /* perfvet's own search, if there is a file at all */
	PV_SOURCE_BINARY, /* --binary */
	PV_SOURCE_ROOT, /* --symfs or --vmlinux */
};

/* One build of one mapped file. Two builds under one path are two images. */
struct pv_image {
	size_t index;
	const char *path; /* as recorded; the kernel is always [kernel.kallsyms] */
	const char *build_id; /* hexadecimal; NULL if the recording has none */
	bool build_id_in_mapping; /* the kernel read it; otherwise perf did, later and by path */
	enum pv_image_kind kind;
	bool target; /* matches --target, or there is none */
	bool deleted; /* the file was already unlinked when the mapping was recorded */
	uint64_t inode; /* 0 if unknown */

	enum pv_image_presence state;
	const char *found_path; /* the file used, or the one rejected; else NULL */
	const char *found_build_id;
	const char *missing_reason; /* why it is not PV_IMAGE_FOUND; else NULL */
	bool from_kcore;
	bool identity_confirmed; /* the file used has the recorded build-id, or `collect` saved it
				  */

	/* Final when finish() runs. */
	uint64_t samples; /* whose ip lies in it */
	uint64_t addresses; /* sample ips, branch ends and traced branches in it */
	uint64_t verified_addresses; /* those of them compared with the file */

	bool replaced_while_recording; /* so `build_id` is that of its successor; known once used */

	/* Final when finish() runs. The other `samples` could not be looked up. */
	uint64_t named_samples;
	uint64_t unnamed_samples;
	/* No file can be supplied for it, so the recording's `addresses` leave it out. */
	bool unverifiable;
	enum pv_sample_fit sample_fit; /* with the file at found_path; final when finish() runs */

	/* Known once it is used. */
	enum pv_image_source source;
	/* What --binary or --symfs has for it and why that is of no use, as a clause; else NULL. */
	const char *unusable_file;
	/* The file used is the copy in perf's own cache, and the one on this host is newer. */
	bool rebuilt_on_host;
};

struct pv_mapping {
	uint64_t start;
	uint64_t end; /* exclusive */
	uint64_t file_offset; /* for the kernel, the address of its reference symbol */
	uint64_t time;
	uint64_t offset; /* of the record that announced it */
	uint32_t pid; /* the process that made it; its children share it */
	const struct pv_image *image;
	bool copied; /* really anonymous memory, to which the program copied this code */
};

struct pv_recording {
	/* NULL when the recording does not say. */
	const char *host;
	const char *kernel;
	const char *arch;
	const char *cpu_model;
	const char *recorder;
	const char *command_line;

	bool big_endian;
	bool pipe_mode;
	bool directory;
	bool compressed_records; /* perf record -z */
	bool android; /* written by simpleperf or hiperf, which have converters of their own */
	bool counts_only; /* by perf stat or perf sched stats, so it has no samples by nature */
	bool has_kcore;
	bool recorded_here; /* host is the machine that perfvet runs on */
	bool kernel_mapped; /* the kernel's load address is known */
	bool has_targets; /* --target was given */
	enum pv_consumer consumer;
	enum pv_trace_format trace_format; /* of the raw trace in the file */

	size_t event_count;
	const struct pv_event *const *events;
	size_t image_count;
	const struct pv_image *const *images;

	/* Final when finish() runs. */
	struct pv_totals totals;
	bool read_to_end; /* no damage hid a part of the records */
	uint64_t size_bytes;
	uint64_t records;
	uint64_t first_sample_time;
	uint64_t last_sample_time;
	uint64_t trace_bytes;
	uint64_t trace_branches; /* branch outcomes in the trace, followed or not */
	uint64_t instructions; /* decoded from trace */
	uint64_t all_addresses; /* code addresses seen, mapped or not */
	uint64_t addresses; /* the same; with --target, those in the targets */
	uint64_t verified_addresses;

	/* If the file has trace that perfvet cannot decode, a sentence that says so; else NULL. */
	const char *undecoded_trace;
	bool system_wide; /* it samples whole CPUs, as perf record -a and -C do */
	bool parts_missing; /* it is the header of a directory recording, given alone */
	bool later_piece; /* of perf record --switch-output; false where that cannot be told */
	bool packed; /* with gzip, xz, zstd or bzip2 */
	const char *symfs; /* the first --symfs root, or NULL */
	const struct pv_spe_totals *spe; /* never NULL; all 0 without Arm SPE */
};

#endif
