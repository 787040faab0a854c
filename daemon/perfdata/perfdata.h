/* An open recording: its header, events and features. stream.h reads its records. */
#ifndef PERFVET_PERFDATA_PERFDATA_H
#define PERFVET_PERFDATA_PERFDATA_H

#include "base/cleanup.h"
#include "perfdata/build_id.h"
#include "perfdata/events.h"
#include "perfdata/files.h"
#include "perfdata/format.h"
#include "perfdata/scratch.h"

struct section {
	uint64_t offset;
	uint64_t size;
};

struct listed_build_id {
	const char *path;
	struct build_id id;
	bool kernel_mode;
};

struct perfdata {
	const struct recording_files *files;
	struct problems problems;
	struct scratch scratch;
	struct extent file; /* after unpacking */
	GStringChunk *texts;

	bool big_endian;
	bool pipe_mode;
	bool packed; /* it came as .gz or the like */
	bool ends_early; /* already reported, so a partial last record is no news */
	uint64_t header_bytes;
	uint64_t attr_entry_bytes;
	struct section attrs;
	struct section data; /* as much of it as the file holds */
	uint64_t claimed_data_bytes; /* 0 if the header was never finished */
	bool claims_feature[FEATURE_BITS]; /* in the bitmap, whether or not the file holds it */
	bool has_feature[FEATURE_BITS];
	bool narrow_feature_words; /* the bitmap is in 32-bit big-endian words */
	struct section features[FEATURE_BITS]; /* in file mode, of those that the file holds */

	struct events events;
	GArray *build_ids; /* struct listed_build_id, the host's only */
	GHashTable *pmu_names; /* by attr type */
	const char *host;
	const char *kernel;
	const char *arch;
	const char *cpu_description;
	const char *cpu_id;
	uint32_t cpu_count; /* 0 if unknown */
	const char *recorder;
	const char *command_line;
	uint64_t recorded_at_usec;
	bool android;
	bool has_scheduler_counts; /* perf sched stats record wrote it */
	bool compressed_tail_lost;
	bool compressed_records;
};

/*
 * Reads the header. Damage is no error: it goes to `problems`, and the rest stays readable. Errors
 * leave their reason in `problems`; -ENOEXEC means that the file is not a recording.
 */
struct perfdata *perfdata_new(const struct recording_files *files);
int perfdata_open(struct perfdata *perfdata);
void perfdata_free(struct perfdata *perfdata);
DEFINE_AUTO(perfdata)

/* The text at the cursor, kept as long as the recording is open. */
const char *perfdata_keep_text(struct perfdata *perfdata, const struct cursor *cursor);

/* Reads a section that the file is known to hold. The caller frees `ret_bytes`. */
int perfdata_load(struct perfdata *perfdata, struct section section, uint8_t **ret_bytes,
		  struct cursor *ret_cursor);

int perfdata_read_failed(struct perfdata *perfdata, int r);

static inline const char *perfdata_cpu_model(const struct perfdata *perfdata)
{
	return perfdata->cpu_description ? perfdata->cpu_description : perfdata->cpu_id;
}

#endif
