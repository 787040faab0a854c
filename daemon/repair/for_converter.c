#include "repair/for_converter.h"

#include "base/each.h"
#include "base/number.h"
#include "base/table_memory.h"
#include "perfdata/stream.h"
#include "repair/build_choice.h"
#include "repair/mapping_record.h"
#include "repair/plain_header.h"
#include "repair/unwanted_fields.h"

struct changes {
	uint64_t unpacked_records;
	uint64_t data_mappings;
	uint64_t empty_stacks;
	uint64_t other_build_samples;
	uint64_t trimmed_samples;
	uint64_t inherited_mappings;
	uint64_t renamed_mappings;
};

struct conversion {
	const struct processes *processes;
	struct perfdata *perfdata;
	enum pv_consumer consumer;
	struct sample_fixer *fixer;
	struct writer *writer;
	struct plain_header header;
	struct build_choice builds;
	struct sample sample;
	struct changes changes;

	/* From the scan. */
	bool has_stacks;
	uint64_t dropped_fields;
	GHashTable *inherited; /* by pid: a GPtrArray of the targets' mappings that came by fork */
	GArray *trace_index; /* uint64_t: the offset and size of each AUXTRACE record written */
};

static struct viewpoint viewpoint_of(const struct conversion *conversion,
				     const struct record *record)
{
	const struct pv_sample *view = &conversion->sample.view;

	return processes_viewpoint(
		conversion->processes, view->pid,
		processes_sample_time(conversion->processes, view, record->number));
}

static bool parse_user_sample(struct conversion *conversion, const struct record *record)
{
	return record->type == PERF_RECORD_SAMPLE &&
	       sample_parse(conversion->perfdata, record, &conversion->sample) &&
	       conversion->sample.view.mode < PV_MODE_HYPERVISOR;
}

static void note_inherited(struct conversion *conversion, const struct viewpoint *viewpoint)
{
	const struct pv_sample *view = &conversion->sample.view;
	const struct pv_mapping *mapping =
		processes_find_range(conversion->processes, viewpoint, view->ip, false).mapping;
	void *pid = GUINT_TO_POINTER(view->pid);

	if (!mapping || mapping->pid == view->pid || !mapping->image->target ||
	    mapping->image->kind != PV_IMAGE_FILE)
		return;

	GPtrArray *mappings = g_hash_table_lookup(conversion->inherited, pid);

	if (!mappings || !g_ptr_array_find(mappings, mapping, NULL))
		table_append(conversion->inherited, pid, (void *)mapping);
}

static int scan(struct conversion *conversion)
{
	AUTO(stream) stream = stream_new(conversion->perfdata, STREAM_LATER_PASS);
	struct record record;
	int r;

	while ((r = stream_next(stream, &record)) > 0) {
		r = plain_header_absorb(&conversion->header, &record);
		if (r < 0)
			break;
		if (!parse_user_sample(conversion, &record) ||
		    !conversion->sample.view.branch_count)
			continue;

		const struct viewpoint viewpoint = viewpoint_of(conversion, &record);

		conversion->has_stacks = true;
		branch_walk(&conversion->builds.walker, &conversion->sample, &viewpoint,
			    &conversion->builds.counts);
		if (conversion->consumer == PV_FOR_LLVM_PROFGEN)
			note_inherited(conversion, &viewpoint);
	}
	return r;
}

static bool is_of_rejected_build(const struct conversion *conversion, const struct record *record)
{
	const struct pv_sample *view = &conversion->sample.view;
	const struct viewpoint viewpoint = viewpoint_of(conversion, record);
	struct mapped_range range = { 0 };

	for (size_t i = 0; i <= 2 * view->branch_count; i++) {
		const uint64_t address = i == 2 * view->branch_count ? view->ip
					 : i % 2		     ? view->branches[i / 2].to
								     : view->branches[i / 2].from;

		if (address - range.start < range.size)
			continue;
		range = processes_find_range(conversion->processes, &viewpoint, address, false);
		if (build_choice_rejects(&conversion->builds, range.mapping))
			return true;
	}
	return false;
}

static void write_fixed_sample(struct conversion *conversion, const struct record *record)
{
	const struct pv_sample *view = &conversion->sample.view;
	const bool parsed = sample_parse(conversion->perfdata, record, &conversion->sample);

	/* Any empty stack can be the one that perf prints first, and none is of use. */
	if (parsed && conversion->consumer == PV_FOR_LLVM_PROFGEN && conversion->has_stacks &&
	    (view->event->sample_type & PERF_SAMPLE_BRANCH_STACK) && view->branch_count == 0)
		conversion->changes.empty_stacks++;
	else if (parsed && conversion->dropped_fields)
		conversion->changes.trimmed_samples +=
			unwanted_fields_strip(conversion->writer, record, &conversion->sample);
	else
		writer_append(conversion->writer, record_bytes(record), record_size(record));
}

static void write_sample(struct conversion *conversion, const struct record *record)
{
	if (g_hash_table_size(conversion->builds.rejected) &&
	    parse_user_sample(conversion, record) && is_of_rejected_build(conversion, record)) {
		conversion->changes.other_build_samples++;
		return;
	}

	const GByteArray *fixed = sample_fixer_fix(conversion->fixer, record);
	struct record replacement = *record;

	if (!fixed)
		write_fixed_sample(conversion, record);
	for (size_t at = 0; fixed && at < fixed->len; at += record_size(&replacement)) {
		replacement.body.at = fixed->data + at + RECORD_HEADER_BYTES;
		replacement.body.left = load_u16(fixed->data + at + 6, record->body.big_endian) -
					(size_t)RECORD_HEADER_BYTES;
		write_fixed_sample(conversion, &replacement);
	}
}

static void write_inherited(struct conversion *conversion, const struct record *fork)
{
	struct cursor body = fork->body;
	const uint32_t pid = cursor_u32(&body);
	const GPtrArray *mappings =
		g_hash_table_lookup(conversion->inherited, GUINT_TO_POINTER(pid));
	const struct trailer trailer = record_trailer(conversion->perfdata, fork);
	const struct viewpoint child =
		processes_viewpoint(conversion->processes, pid,
				    processes_time_of(conversion->processes, fork, &trailer));

	/* A new thread has its parent's pid. */
	if (!mappings || cursor_u32(&body) == pid)
		return;

	FOR_EACH_POINTER (const struct pv_mapping, mapping, mappings) {
		if (build_choice_rejects(&conversion->builds, mapping) ||
		    processes_find_range(conversion->processes, &child, mapping->start, false)
				    .mapping != mapping)
			continue;
		mapping_record_write(conversion->writer, mapping, pid, fork);
		conversion->changes.inherited_mappings++;
	}
}

/* Returns false if the record is to be copied as it is. */
static bool replace_mapping(struct conversion *conversion, const struct record *record)
{
	struct mapping_record found;

	if (!mapping_record_read(conversion->processes, record, &found))
		return false;

	conversion->changes.data_mappings += found.data;
	if (found.data || build_choice_rejects(&conversion->builds, found.mapping))
		return true;
	if (!found.mapping || !found.mapping->image->deleted || !found.mapping->image->target)
		return false;

	mapping_record_write(conversion->writer, found.mapping, found.mapping->pid, record);
	conversion->changes.renamed_mappings++;
	return true;
}

static bool is_left_out(const struct conversion *conversion, const struct record *record)
{
	/* A round promises that nothing older follows, which is untrue once files are joined. */
	return plain_header_replaces(record) ||
	       (record->type == RECORD_FINISHED_ROUND && conversion->perfdata->files->part_count) ||
	       (record->type == RECORD_CALLCHAIN_DEFERRED && conversion->dropped_fields);
}

static void write_record(struct conversion *conversion, const struct record *record)
{
	struct writer *writer = conversion->writer;

	conversion->changes.unpacked_records += record->storage == RECORD_STORED_COMPRESSED;
	if (record->type == PERF_RECORD_SAMPLE) {
		write_sample(conversion, record);
		return;
	}
	if (is_left_out(conversion, record) || replace_mapping(conversion, record))
		return;

	if (record->type == RECORD_AUXTRACE)
		g_array_append_vals(conversion->trace_index,
				    (uint64_t[]){ writer->size, record_size(record) }, 2);
	writer_append(writer, record_bytes(record), record_size(record));
	writer_copy(writer, &record->payload, 0, record->payload.size);
	if (record->type == PERF_RECORD_FORK)
		write_inherited(conversion, record);
}

static int write_records(struct conversion *conversion, struct repair_log *log)
{
	AUTO(stream) stream = stream_new(conversion->perfdata, STREAM_LATER_PASS);
	uint64_t dropped_bytes = 0;
	uint64_t garbled_bytes = 0;
	struct record record;
	int r = 0;

	while (conversion->writer->failure == 0 && (r = stream_next(stream, &record)) > 0)
		if (record.offset < stream_segment(stream, record.part)->stop_offset)
			write_record(conversion, &record);

	for (uint32_t part = 0; r == 0 && part <= conversion->perfdata->files->part_count; part++) {
		const struct segment *segment = stream_segment(stream, part);

		if (segment)
			*(segment->stop == SEGMENT_GARBLED ? &garbled_bytes : &dropped_bytes) +=
				segment->end - segment->stop_offset;
	}
	repair_log_count(log, "partial-record", dropped_bytes,
			 "bytes dropped after the last whole record");
	repair_log_loss(
		log, "garbled-records", garbled_bytes,
		"bytes left out because a garbled record hides where the next one starts: %s",
		number_format(garbled_bytes).text);
	return conversion->writer->failure ?: r;
}

static void append_word(GByteArray *bytes, uint64_t value, bool big_endian)
{
	uint8_t word[8];

	store_u64(word, value, big_endian);
	g_byte_array_append(bytes, word, sizeof(word));
}

static void update_features(struct conversion *conversion, struct repair_log *log)
{
	struct plain_header *header = &conversion->header;
	const GArray *index = conversion->trace_index;
	const bool big_endian = conversion->perfdata->big_endian;
	GByteArray *build_ids = plain_header_reset_feature(header, FEATURE_BUILD_ID);

	build_choice_write_table(&conversion->builds, build_ids, log);
	if (build_ids->len == 0)
		plain_header_drop_feature(header, FEATURE_BUILD_ID);
	if (conversion->has_stacks)
		plain_header_reset_feature(header, FEATURE_BRANCH_STACK);
	plain_header_drop_feature(header, FEATURE_COMPRESSED);
	plain_header_drop_feature(header, FEATURE_DIR_FORMAT);
	if (index->len == 0 && !header->features[FEATURE_AUXTRACE])
		return;

	GByteArray *trace_index = plain_header_reset_feature(header, FEATURE_AUXTRACE);

	append_word(trace_index, index->len / 2, big_endian);
	for (size_t i = 0; i < index->len; i++)
		append_word(trace_index, g_array_index(index, uint64_t, i), big_endian);
}

static void log_changes(const struct conversion *conversion, struct repair_log *log)
{
	const struct perfdata *perfdata = conversion->perfdata;
	const struct changes *changes = &conversion->changes;

	repair_log_change(log, "single-file", perfdata->pipe_mode || perfdata->files->directory,
			  "made an ordinary file of the %s",
			  perfdata->pipe_mode ? "pipe-mode recording" : "directory");
	repair_log_change(log, "header", perfdata->ends_early, "finished the header");
	repair_log_count(log, "unpacked-records", changes->unpacked_records,
			 "compressed records (perf record -z) written plain");
	repair_log_count(log, "data-mappings", changes->data_mappings, "data mappings dropped");
	repair_log_count(log, "empty-stacks", changes->empty_stacks,
			 "samples dropped for an empty branch stack");
	repair_log_count(log, "other-builds", changes->other_build_samples,
			 "samples dropped for being in another build with the binary's name");
	repair_log_count(log, "sample-fields", changes->trimmed_samples,
			 "samples stripped of callchains, registers and stack dumps");
	repair_log_count(log, "inherited-mappings", changes->inherited_mappings,
			 "mapping records added for forked processes");
	repair_log_count(log, "deleted-suffix", changes->renamed_mappings,
			 "mappings whose path no longer ends in \"(deleted)\"");
	repair_log_loss(
		log, "missing-kcore", perfdata->files->kcore_fd >= 0,
		"a single file cannot hold kcore_dir, so keep the directory for kernel code");
}

static int convert(struct conversion *conversion, struct repair_log *log)
{
	int r = scan(conversion);

	if (r < 0)
		return r;

	build_choice_make(&conversion->builds);
	conversion->dropped_fields =
		unwanted_fields(&conversion->perfdata->events, conversion->consumer);
	plain_header_drop_fields(&conversion->header, conversion->dropped_fields);
	plain_header_write_start(&conversion->header, conversion->writer);
	r = write_records(conversion, log);
	if (r < 0)
		return r;
	if (conversion->writer->size == conversion->header.data_offset)
		return problems_fail(&conversion->perfdata->problems, -EBADMSG,
				     "there is nothing to save: it holds no whole record");

	log_changes(conversion, log);
	update_features(conversion, log);
	plain_header_write_end(&conversion->header, conversion->writer);
	return 0;
}

int write_for_converter(const struct processes *processes, enum pv_consumer consumer,
			struct sample_fixer *fixer, struct writer *writer, struct repair_log *log)
{
	g_autoptr(GHashTable) inherited =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GArray) trace_index = g_array_new(false, false, sizeof(uint64_t));
	struct conversion conversion = {
		.processes = processes,
		.perfdata = processes->perfdata,
		.consumer = consumer,
		.fixer = fixer,
		.writer = writer,
		.inherited = inherited,
		.trace_index = trace_index,
	};

	build_choice_init(&conversion.builds, processes);

	const int r = plain_header_init(&conversion.header, processes->perfdata)
			      ?: convert(&conversion, log);

	plain_header_done(&conversion.header);
	build_choice_done(&conversion.builds);
	sample_done(&conversion.sample);
	return r;
}
