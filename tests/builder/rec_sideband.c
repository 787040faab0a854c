/* Records other than samples. */
#include <sys/mman.h>

#include "builder/rec_layout.h"

#define AUXTRACE_RECORD_SIZE 48

static struct blob *begin_with_task(struct rec *rec)
{
	struct blob *out = rec_begin(rec);

	blob_u32(out, rec->pid);
	blob_u32(out, rec_tid(rec));
	return out;
}

static void put_file_identity(const struct rec_mmap *mmap, struct blob *out)
{
	if (mmap->build_id) {
		const size_t start = out->size;

		blob_u32(out, 0);

		const size_t id_size = blob_hex(out, mmap->build_id);

		blob_fill(out, 0, 20 - id_size);
		blob_set(out, start, id_size, 1);
		return;
	}
	blob_u32(out, mmap->inode ? 8 : 0);
	blob_u32(out, mmap->inode ? 1 : 0);
	blob_u64(out, mmap->inode);
	blob_u64(out, 0);
}

uint64_t rec_add_mmap(struct rec *rec, const struct rec_mmap *mmap)
{
	const bool kernel = mmap->start >> 63 || g_str_has_prefix(mmap->path, "[kernel");
	uint16_t misc = mmap->misc | (kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	struct blob *out = rec_begin(rec);

	blob_u32(out, kernel ? UINT32_MAX : rec->pid);
	blob_u32(out, kernel ? 0 : rec_tid(rec));
	blob_u64(out, mmap->start);
	blob_u64(out, mmap->size);
	blob_u64(out, mmap->file_offset);
	if (!mmap->old_style) {
		put_file_identity(mmap, out);
		blob_u32(out, mmap->data ? PROT_READ | PROT_WRITE : PROT_READ | PROT_EXEC);
		blob_u32(out, MAP_PRIVATE);
	}
	blob_text(out, mmap->path, 8);
	if (mmap->data)
		misc |= PERF_RECORD_MISC_MMAP_DATA;
	if (mmap->build_id)
		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	return rec_end(rec, mmap->old_style ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2, misc);
}

uint64_t rec_comm(struct rec *rec, const char *name)
{
	blob_text(begin_with_task(rec), name, 8);
	return rec_end(rec, PERF_RECORD_COMM, 0);
}

uint64_t rec_exec(struct rec *rec, const char *name)
{
	blob_text(begin_with_task(rec), name, 8);
	return rec_end(rec, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
}

uint64_t rec_cgroup(struct rec *rec, const char *path)
{
	struct blob *out = rec_begin(rec);

	blob_u64(out, rec->cgroup);
	blob_text(out, path, 8);
	return rec_end(rec, PERF_RECORD_CGROUP, 0);
}

uint64_t rec_mount_namespace(struct rec *rec, uint64_t inode)
{
	struct blob *out = begin_with_task(rec);

	blob_u64(out, NR_NAMESPACES);
	for (uint64_t i = 0; i < NR_NAMESPACES; i++) {
		blob_u64(out, 4);
		blob_u64(out, i == MNT_NS_INDEX ? inode : i + 1);
	}
	return rec_end(rec, PERF_RECORD_NAMESPACES, 0);
}

static uint64_t add_task(struct rec *rec, uint32_t type, uint16_t misc, uint32_t pid, uint32_t tid)
{
	struct blob *out = rec_begin(rec);

	blob_u32(out, pid);
	blob_u32(out, rec->pid);
	blob_u32(out, tid);
	blob_u32(out, rec_tid(rec));
	blob_u64(out, rec->time);
	return rec_end(rec, type, misc);
}

uint64_t rec_fork(struct rec *rec, uint32_t pid, uint32_t tid)
{
	return add_task(rec, PERF_RECORD_FORK, 0, pid, tid);
}

uint64_t rec_made_up_fork(struct rec *rec, uint32_t pid)
{
	return add_task(rec, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, pid, pid);
}

uint64_t rec_exit(struct rec *rec)
{
	return add_task(rec, PERF_RECORD_EXIT, 0, rec->pid, rec_tid(rec));
}

uint64_t rec_lost(struct rec *rec, uint64_t count)
{
	struct blob *out = rec_begin(rec);

	blob_u64(out, REC_FIRST_ID + rec->event);
	blob_u64(out, count);
	return rec_end(rec, PERF_RECORD_LOST, 0);
}

uint64_t rec_lost_samples(struct rec *rec, uint64_t count)
{
	blob_u64(rec_begin(rec), count);
	return rec_end(rec, PERF_RECORD_LOST_SAMPLES, 0);
}

static uint64_t add_throttle(struct rec *rec, uint32_t type, uint64_t stream_id)
{
	struct blob *out = rec_begin(rec);

	blob_u64(out, rec->time);
	blob_u64(out, REC_FIRST_ID + rec->event);
	blob_u64(out, stream_id);
	return rec_end(rec, type, 0);
}

uint64_t rec_throttle(struct rec *rec, uint64_t stream_id)
{
	return add_throttle(rec, PERF_RECORD_THROTTLE, stream_id);
}

uint64_t rec_unthrottle(struct rec *rec, uint64_t stream_id)
{
	return add_throttle(rec, PERF_RECORD_UNTHROTTLE, stream_id);
}

uint64_t rec_ksymbol(struct rec *rec, const char *name, uint64_t start, uint32_t size)
{
	struct blob *out = rec_begin(rec);

	blob_u64(out, start);
	blob_u32(out, size);
	blob_u16(out, PERF_RECORD_KSYMBOL_TYPE_BPF);
	blob_u16(out, 0);
	blob_text(out, name, 8);
	return rec_end(rec, PERF_RECORD_KSYMBOL, 0);
}

uint64_t rec_text_poke(struct rec *rec, uint64_t address, const char *before, const char *after)
{
	struct blob *out = rec_begin(rec);

	blob_u64(out, address);
	blob_u32(out, 0);
	blob_set(out, 16, blob_hex(out, before), 2);
	blob_set(out, 18, blob_hex(out, after), 2);
	blob_align(out, 8);
	return rec_end(rec, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL);
}

uint64_t rec_itrace_start(struct rec *rec)
{
	begin_with_task(rec);
	return rec_end(rec, PERF_RECORD_ITRACE_START, 0);
}

uint64_t rec_hw_id(struct rec *rec, uint64_t hw_id)
{
	blob_u64(rec_begin(rec), hw_id);
	return rec_end(rec, PERF_RECORD_AUX_OUTPUT_HW_ID, 0);
}

uint64_t rec_aux(struct rec *rec, uint64_t aux_offset, uint64_t size, uint64_t flags)
{
	struct blob *out = rec_begin(rec);

	blob_u64(out, aux_offset);
	blob_u64(out, size);
	blob_u64(out, flags);
	return rec_end(rec, PERF_RECORD_AUX, 0);
}

static void index_auxtrace(struct rec *rec, uint64_t offset)
{
	struct blob *index = rec_feature(rec, REC_FEATURE_AUXTRACE);

	if (index->size == 0)
		blob_u64(index, 0);
	blob_u64(index, offset);
	blob_u64(index, AUXTRACE_RECORD_SIZE);
	blob_set(index, 0, index->size / 16, 8);
}

uint64_t rec_auxtrace(struct rec *rec, uint64_t aux_offset, const struct blob *trace,
		      bool per_thread)
{
	static const uint8_t padding[8];
	const size_t padding_size = -trace->size % 8;
	struct blob *out = rec_begin(rec);

	blob_u64(out, trace->size + padding_size);
	blob_u64(out, aux_offset);
	blob_u64(out, rec->time);
	blob_u32(out, per_thread ? 0 : rec->cpu);
	blob_u32(out, rec_tid(rec));
	blob_u32(out, per_thread ? UINT32_MAX : rec->cpu);
	blob_u32(out, 0);

	const uint64_t offset = rec_end(rec, REC_AUXTRACE, 0);

	rec_raw(rec, trace->data, trace->size);
	rec_raw(rec, padding, padding_size);
	index_auxtrace(rec, offset);
	return offset;
}
