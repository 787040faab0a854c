/* Attrs and features. */
#include <string.h>

#include "builder/rec_layout.h"

#define LARGEST_KNOWN_ATTR 144
#define BUILD_ID_HAS_SIZE 0x8000

uint64_t rec_sample_type(const struct rec_event *event)
{
	const uint64_t usual = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;

	return (usual | event->with) & ~event->without;
}

static uint64_t attr_flags(const struct rec_event *event, bool big_endian)
{
	const bool bits[64] = {
		[0] = true, /* disabled */
		[1] = true, /* inherit */
		[4] = event->exclude_user,
		[5] = event->exclude_kernel,
		[8] = true, /* mmap */
		[9] = true, /* comm */
		[10] = event->freq,
		[12] = event->enable_on_exec,
		[13] = true, /* task */
		[18] = !event->no_sample_id_all,
		[22] = event->exclude_callchain_user,
		[23] = true, /* mmap2 */
		[24] = true, /* comm_exec */
		[25] = event->use_clockid,
		[26] = event->context_switch,
		[34] = event->build_id,
		[38] = event->defer_callchain,
	};
	uint64_t flags = rec_bit_field(big_endian, 15, 2, event->precise_ip);

	for (unsigned i = 0; i < 64; i++)
		flags |= rec_bit_field(big_endian, i, 1, bits[i]);
	return flags;
}

void rec_put_attr(const struct rec *rec, const struct rec_event *event, struct blob *out)
{
	const uint32_t size = rec->options.attr_size;
	AUTO(blob) attr = blob_new(out->big_endian);

	blob_fill(attr, 0, LARGEST_KNOWN_ATTR);
	blob_set(attr, 0, event->type, 4);
	blob_set(attr, 4, size, 4);
	blob_set(attr, 8, event->config, 8);
	blob_set(attr, 16, event->period, 8);
	blob_set(attr, 24, rec_sample_type(event), 8);
	blob_set(attr, 32, event->read_format, 8);
	blob_set(attr, 40, attr_flags(event, out->big_endian), 8);
	blob_set(attr, 56, event->config1, 8);
	blob_set(attr, 64, event->config2, 8);
	blob_set(attr, 72, event->branch_filter, 8);
	blob_set(attr, 80, event->user_registers, 8);
	blob_set(attr, 88, event->user_stack_size, 4);
	blob_set(attr, 92, event->clockid, 4);
	blob_set(attr, 96, event->interrupt_registers, 8);
	blob_set(attr, 108, event->max_stack, 2);
	if (size > attr->size)
		blob_fill(attr, 0xa5, size - attr->size);
	blob_bytes(out, attr->data, size);
}

struct blob *rec_feature(struct rec *rec, unsigned number)
{
	g_assert(number < REC_FEATURE_LIMIT);
	if (!rec->features[number])
		rec->features[number] = blob_new(rec->options.big_endian);
	return rec->features[number];
}

void rec_build_id(struct rec *rec, const char *path, const char *build_id)
{
	const bool kernel = g_str_has_prefix(path, "[kernel") ||
			    g_str_has_suffix(path, "vmlinux") || strstr(path, ".ko");
	const uint16_t mode = kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	AUTO(blob) entry = blob_new(rec->options.big_endian);

	blob_u32(entry, rec->options.pipe ? REC_HEADER_BUILD_ID : 0);
	blob_u16(entry, mode | BUILD_ID_HAS_SIZE);
	blob_u16(entry, 0);
	blob_u32(entry, UINT32_MAX);

	const size_t id_size = blob_hex(entry, build_id);

	blob_fill(entry, 0, 24 - id_size);
	blob_set(entry, 32, id_size, 1);
	blob_text(entry, path, 64);
	blob_set(entry, 6, entry->size, 2);
	if (rec->options.pipe)
		rec_raw(rec, entry->data, entry->size);
	else
		blob_bytes(rec_feature(rec, REC_FEATURE_BUILD_ID), entry->data, entry->size);
}

static void put_string(struct blob *out, const char *text)
{
	blob_u32(out, (strlen(text) / 64 + 1) * 64);
	blob_text(out, text, 64);
}

/* NULL if the test has written this feature itself. */
static struct blob *fresh_feature(struct rec *rec, enum rec_feature number)
{
	return rec->features[number] ? NULL : rec_feature(rec, number);
}

static void add_text(struct rec *rec, enum rec_feature number, const char *text, const char *usual)
{
	if (!text)
		text = usual;
	if (text[0] && fresh_feature(rec, number))
		put_string(rec->features[number], text);
}

static void add_command_line(struct rec *rec)
{
	const char *line = rec->options.command_line ?: "/usr/bin/perf record";
	g_auto(GStrv) words = g_strsplit(line, " ", 0);
	struct blob *out = words[0] ? fresh_feature(rec, REC_FEATURE_CMDLINE) : NULL;

	if (!out)
		return;
	blob_u32(out, g_strv_length(words));
	for (char **word = words; *word; word++)
		put_string(out, *word);
}

static void add_event_names(struct rec *rec)
{
	struct blob *out = fresh_feature(rec, REC_FEATURE_EVENT_DESC);

	if (!out)
		return;
	blob_u32(out, rec->event_count);
	blob_u32(out, rec->options.attr_size);
	for (size_t i = 0; i < rec->event_count; i++) {
		rec_put_attr(rec, &rec->events[i], out);
		blob_u32(out, 1);
		put_string(out, rec->events[i].name);
		blob_u64(out, REC_FIRST_ID + i);
	}
}

/* Appends to a feature that starts with a 32-bit count of its entries. */
static struct blob *counted_entry(struct rec *rec, enum rec_feature number, uint32_t *count)
{
	struct blob *out = rec_feature(rec, number);

	if (out->size == 0)
		blob_u32(out, 0);
	blob_set(out, 0, ++*count, 4);
	return out;
}

static void add_pmus_and_groups(struct rec *rec)
{
	uint32_t pmus = 0;
	uint32_t groups = 0;

	for (size_t i = 0; i < rec->event_count; i++) {
		const struct rec_event *event = &rec->events[i];

		if (event->pmu) {
			struct blob *out = counted_entry(rec, REC_FEATURE_PMU_MAPPINGS, &pmus);

			blob_u32(out, event->type);
			put_string(out, event->pmu);
		}
		if (event->group_size) {
			struct blob *out = counted_entry(rec, REC_FEATURE_GROUP_DESC, &groups);

			put_string(out, "{anon_group}");
			blob_u32(out, i);
			blob_u32(out, event->group_size);
		}
		/* perf does not send this one through a pipe, and AutoFDO refuses it there. */
		if ((event->with & PERF_SAMPLE_BRANCH_STACK) && !rec->options.pipe)
			rec_feature(rec, REC_FEATURE_BRANCH_STACK);
	}
}

static void add_numbers(struct rec *rec)
{
	struct blob *out = fresh_feature(rec, REC_FEATURE_NRCPUS);

	if (out) {
		blob_u32(out, 8);
		blob_u32(out, 8);
	}
	if (rec->options.compression) {
		const uint32_t zstd_level_one[] = { 0, 1, 1, 4, 528384 };

		out = rec_feature(rec, REC_FEATURE_COMPRESSED);
		for (size_t i = 0; i < G_N_ELEMENTS(zstd_level_one); i++)
			blob_u32(out, zstd_level_one[i]);
	}
	if (rec->options.recorded_at_sec) {
		out = rec_feature(rec, REC_FEATURE_CLOCK_DATA);
		blob_u32(out, 1);
		blob_u32(out, CLOCK_MONOTONIC);
		blob_u64(out, rec->options.recorded_at_sec * 1000000000);
		blob_u64(out, REC_START_TIME);
	}
}

void rec_add_standard_features(struct rec *rec)
{
	const struct rec_options *options = &rec->options;

	add_text(rec, REC_FEATURE_HOSTNAME, options->host, REC_HOST);
	add_text(rec, REC_FEATURE_OSRELEASE, options->kernel, "6.12.0");
	add_text(rec, REC_FEATURE_VERSION, options->recorder, "6.12.0");
	add_text(rec, REC_FEATURE_ARCH, options->arch, "aarch64");
	add_text(rec, REC_FEATURE_CPUDESC, options->cpu_model, "Example CPU");
	add_text(rec, REC_FEATURE_CPUID, options->cpu_id, "");
	add_command_line(rec);
	add_event_names(rec);
	add_pmus_and_groups(rec);
	add_numbers(rec);
}
