#include "builder/host.h"

#define RECORD_THREAD_MAP 73
#define KERNEL_START UINT64_C(0xffffffff81000000)
#define ROOT_CGROUP 1

void host_begin(struct rec *rec, bool cgroups)
{
	rec_event(rec, .name = "cycles", .build_id = true,
		  .with = PERF_SAMPLE_CALLCHAIN | (cgroups ? PERF_SAMPLE_CGROUP : 0));
	rec_mmap(rec, .path = "[kernel.kallsyms]_text", .start = KERNEL_START, .size = 0x1000000,
		 .file_offset = KERNEL_START);
	rec->cgroup = ROOT_CGROUP;
	if (cgroups)
		rec_cgroup(rec, "/");
}

void host_map_all_threads(struct rec *rec)
{
	struct blob *out = rec_begin(rec);

	blob_u64(out, 1);
	blob_u64(out, UINT64_MAX);
	blob_text(out, "dummy", 16);
	rec_end(rec, RECORD_THREAD_MAP, 0);
}

void host_enter_cgroup(struct rec *rec, const char *path)
{
	rec->cgroup = path ? (uint64_t)g_str_hash(path) << 1 : ROOT_CGROUP;
	if (path)
		rec_cgroup(rec, path);
}

void host_exec(struct rec *rec, uint32_t pid, const struct objfile *file)
{
	g_autofree char *name = g_path_get_basename(file->path);
	struct rec_mmap mapping = objfile_mapping(file);

	mapping.build_id = file->build_id;
	rec->pid = pid;
	rec_exec(rec, name);
	rec_add_mmap(rec, &mapping);
}

void host_sound_stacks(struct rec *rec, const struct framed *app, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		const uint64_t ip = framed_instruction(app, "framed", 2 + i % 4);

		rec_sample(rec, .ip = ip,
			   FRAMES(PERF_CONTEXT_USER, ip, framed_return(app, "main", 0),
				  framed_return(app, "libc_start", 0)));
	}
}

void host_cut_stacks(struct rec *rec, const struct framed *app, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		const uint64_t ip = framed_instruction(app, "framed", 2 + i % 4);

		rec_sample(rec, .ip = ip,
			   FRAMES(PERF_CONTEXT_USER, ip, framed_return(app, "reuser", 0), i + 1));
	}
}

void host_kernel_samples(struct rec *rec, uint32_t pid, unsigned count)
{
	const uint64_t ip = KERNEL_START + 0x100;

	rec->pid = pid;
	rec->cgroup = ROOT_CGROUP;
	while (count-- > 0)
		rec_sample(rec, .ip = ip, FRAMES(PERF_CONTEXT_KERNEL, ip));
}
