/*
 * The one list of what a result holds. A member of result.h that has a row here is freed, is sent
 * from the worker and checked on arrival, and is a key of the JSON and a field of the journal.
 */
#include "base/format.h"
#include "result/tables.h"

#define ID_BYTES 64
#define NAME_BYTES 256
#define PATH_BYTES 1024
#define PROSE_BYTES 2048

G_STATIC_ASSERT(offsetof(struct example, known) == 0);

static const struct member example_members[] = {
	MEMBER(example, known, U32, .most = UINT32_MAX, .internal = true),
	MEMBER(example, offset, U64, .if_known = PV_AT_OFFSET),
	MEMBER(example, part, TEXT, .most = NAME_BYTES),
	MEMBER(example, cpu, U32, .most = UINT32_MAX, .if_known = PV_AT_CPU),
	MEMBER(example, pid, U32, .most = UINT32_MAX, .if_known = PV_AT_PID),
	MEMBER(example, address, ADDRESS, .if_known = PV_AT_ADDRESS),
	MEMBER(example, symbol, TEXT, .most = PATH_BYTES),
	MEMBER(example, demangled, TEXT, .most = PROSE_BYTES),
	MEMBER(example, image, TEXT, .most = PATH_BYTES),
	MEMBER(example, trace_id, U32, .most = UINT32_MAX, .if_known = PV_AT_TRACE),
	MEMBER(example, idx, U64, .if_known = PV_AT_TRACE),
	MEMBER(example, detail, TEXT, .most = PATH_BYTES),
	{ 0 },
};

const struct member finding_members[] = {
	MEMBER(finding, check, NEEDED_TEXT, .most = ID_BYTES),
	MEMBER(finding, cause, NEEDED_TEXT, .most = ID_BYTES),
	MEMBER(finding, severity, SEVERITY, .most = PV_ERROR),
	MEMBER(finding, count, U64),
	MEMBER(finding, total, U64),
	MEMBER(finding, message, NEEDED_TEXT, .most = PROSE_BYTES),
	MEMBER(finding, remedy, NEEDED_TEXT, .most = PROSE_BYTES),
	MEMBER(finding, workload, TEXT, .most = PATH_BYTES),
	MEMBER(finding, of_workload, BOOL, .internal = true),
	MEMBER(finding, image, TEXT, .most = PATH_BYTES),
	MEMBER(finding, build_id, TEXT, .most = NAME_BYTES),
	MEMBER_ARRAY_OF(finding, examples, example, example_count, .most = PV_MAX_EXAMPLES),
	{ 0 },
};

static const struct member check_outcome_members[] = {
	MEMBER(check_outcome, check, NEEDED_TEXT, .most = ID_BYTES),
	MEMBER(check_outcome, workload, TEXT, .most = PATH_BYTES),
	MEMBER(check_outcome, outcome, U32, .most = OUTCOME_SKIPPED),
	MEMBER(check_outcome, skip_reason, TEXT, .most = PROSE_BYTES),
	{ 0 },
};

static const struct member image_share_members[] = {
	MEMBER(image_share, path, NEEDED_TEXT, .most = PATH_BYTES),
	MEMBER(image_share, build_id, TEXT, .most = NAME_BYTES),
	MEMBER(image_share, percent, PERCENT, .key = "share"),
	MEMBER(image_share, found, BOOL),
	MEMBER(image_share, file, TEXT, .most = PATH_BYTES),
	MEMBER(image_share, file_build_id, TEXT, .most = ID_BYTES),
	MEMBER(image_share, target, BOOL, .unless_zero = true),
	MEMBER(image_share, density_thousandths, FIXED_POINT, .decimals = 3, .key = "density"),
	{ 0 },
};

static const struct member event_summary_members[] = {
	MEMBER(event_summary, name, NEEDED_TEXT, .most = NAME_BYTES),
	MEMBER(event_summary, samples, U64),
	MEMBER(event_summary, frequency, U64, .unless_zero = true),
	MEMBER(event_summary, period, U64, .unless_zero = true),
	MEMBER(event_summary, call_graph, TEXT, .most = ID_BYTES),
	{ 0 },
};

static const struct member process_share_members[] = {
	MEMBER(process_share, pid, U32, .most = UINT32_MAX),
	MEMBER(process_share, name, TEXT, .most = ID_BYTES),
	MEMBER(process_share, percent, PERCENT, .key = "share"),
	{ 0 },
};

static const struct member result_workload_members[] = {
	MEMBER(result_workload, name, NEEDED_TEXT, .most = PATH_BYTES),
	MEMBER(result_workload, cgroup, TEXT, .most = PATH_BYTES),
	MEMBER(result_workload, program, TEXT, .most = PATH_BYTES),
	MEMBER(result_workload, samples, U64),
	MEMBER(result_workload, percent, PERCENT, .key = "share"),
	MEMBER(result_workload, stacks, U64),
	MEMBER(result_workload, rooted_percent, OPTIONAL_PERCENT),
	MEMBER(result_workload, whole_percent, OPTIONAL_PERCENT),
	MEMBER(result_workload, named_percent, OPTIONAL_PERCENT),
	MEMBER(result_workload, verified_percent, OPTIONAL_PERCENT),
	{ 0 },
};

static const struct member side_map_members[] = {
	MEMBER(side_map, pid, U32, .most = UINT32_MAX),
	MEMBER(side_map, inode, U64),
	MEMBER(side_map, version, U64),
	MEMBER(side_map, run, U64),
	{ 0 },
};

DEFINE_ELEMENT_FREE(finding)
DEFINE_ELEMENT_FREE(check_outcome)
DEFINE_ELEMENT_FREE(image_share)
DEFINE_ELEMENT_FREE(event_summary)
DEFINE_ELEMENT_FREE(process_share)
DEFINE_ELEMENT_FREE(result_workload)
DEFINE_ELEMENT_FREE(side_map)

#define ORIGIN_MEMBER(field, key) \
	MEMBER(result, origin[field], TEXT, .most = NAME_BYTES, .internal = true)

/* The rows that are not internal are a summary's figures. verdict/ has its own use for the rest. */
const struct member result_members[] = {
	MEMBER(result, samples, U64),
	MEMBER(result, branch_entries, U64),
	MEMBER(result, trace_bytes, U64),
	MEMBER(result, instructions, U64),
	MEMBER(result, verified_percent, PERCENT),
	MEMBER(result, compared_percent, PERCENT),
	MEMBER(result, build_id_only_percent, PERCENT),
	MEMBER(result, spe_records, U64),
	MEMBER(result, stacks, U64),
	MEMBER(result, rooted_percent, OPTIONAL_PERCENT),
	MEMBER(result, whole_percent, OPTIONAL_PERCENT),
	MEMBER(result, named_percent, OPTIONAL_PERCENT),
	MEMBER(result, looked_up_percent, OPTIONAL_PERCENT),
	MEMBER(result, idle_percent, OPTIONAL_PERCENT),
	MEMBER(result, duration_nsec, FIXED_POINT, .decimals = 9, .key = "duration_seconds"),
	MEMBER_LIST_OF(result, events, event_summary, .most = RESULT_MAX_EVENTS),
	MEMBER_LIST_OF(result, processes, process_share, .most = RESULT_MAX_PROCESSES),
	MEMBER_LIST_OF(result, workloads, result_workload, .most = RESULT_MAX_WORKLOADS),
	MEMBER_LIST_OF(result, images, image_share, .most = RESULT_MAX_IMAGES),
	MEMBER(result, record_options, TEXT, .most = PROSE_BYTES),
	MEMBER(result, next_step, TEXT, .most = 4 * PROSE_BYTES),

	MEMBER(result, state, U32, .most = RESULT_FAILED, .internal = true),
	MEMBER(result, integrity, U32, .most = INTEGRITY_WHOLE, .internal = true),
	MEMBER(result, transient, BOOL, .internal = true),
	MEMBER(result, error, TEXT, .most = PROSE_BYTES, .internal = true),
	MEMBER(result, recording_id, TEXT, .most = RECORDING_ID_DIGITS, .internal = true),
	MEMBER(result, recorded_at_usec, U64, .internal = true),
	FOR_EACH_ORIGIN_FIELD(ORIGIN_MEMBER),
	MEMBER(result, undecoded_trace, TEXT, .most = PROSE_BYTES, .internal = true),
	MEMBER(result, several_workloads, BOOL, .internal = true),
	MEMBER(result, suppressed, U64, .internal = true),
	/* The number of checks limits these two; see result_decode(). */
	MEMBER_LIST_OF(result, findings, finding, .most = UINT32_MAX, .internal = true),
	MEMBER_LIST_OF(result, outcomes, check_outcome, .most = UINT32_MAX, .internal = true),
	MEMBER_LIST_OF(result, side_maps, side_map, .most = RESULT_MAX_SIDE_MAPS, .internal = true),
	{ 0 },
};

#define DEFINE_ADD(function, list, of)                                                         \
	struct of *function(struct result *result)                                             \
	{                                                                                      \
		return member_append(member_at(result_members, offsetof(struct result, list)), \
				     result);                                                  \
	}

DEFINE_ADD(result_add_finding, findings, finding)
DEFINE_ADD(result_add_outcome, outcomes, check_outcome)
DEFINE_ADD(result_add_image, images, image_share)
DEFINE_ADD(result_add_event, events, event_summary)
DEFINE_ADD(result_add_process, processes, process_share)
DEFINE_ADD(result_add_workload, workloads, result_workload)
DEFINE_ADD(result_add_side_map, side_maps, side_map)

DEFINE_NEW_AND_FREE(result)

const char *result_workload_of(const struct result *result, const struct finding *finding)
{
	if (finding->workload || !finding->of_workload || result->workloads->len != 1)
		return finding->workload;
	return ((const struct result_workload *)result->workloads->pdata[0])->name;
}

void result_fail(struct result *result, enum result_state state, const char *format, ...)
{
	g_free(result->error);
	result->error = FORMAT_ARGUMENTS(format);
	result->state = state;
}
