#include "worker/result_codec.h"

#include <string.h>

#include "worker/wire.h"

#define ID_BYTES 64
#define RECORDING_ID_DIGITS 32
#define NAME_BYTES 256
#define PATH_BYTES 1024
#define PROSE_BYTES 2048

static const struct wire_field example_fields[] = {
	WIRE_FIELD(example, known, WIRE_U32, UINT32_MAX),
	WIRE_FIELD(example, cpu, WIRE_U32, UINT32_MAX),
	WIRE_FIELD(example, pid, WIRE_U32, UINT32_MAX),
	WIRE_FIELD(example, trace_id, WIRE_U32, UINT32_MAX),
	WIRE_FIELD(example, offset, WIRE_U64, 0),
	WIRE_FIELD(example, idx, WIRE_U64, 0),
	WIRE_FIELD(example, address, WIRE_U64, 0),
	WIRE_FIELD(example, part, WIRE_TEXT, NAME_BYTES),
	WIRE_FIELD(example, image, WIRE_TEXT, PATH_BYTES),
	WIRE_FIELD(example, symbol, WIRE_TEXT, PATH_BYTES),
	WIRE_FIELD(example, demangled, WIRE_TEXT, PROSE_BYTES),
	WIRE_FIELD(example, detail, WIRE_TEXT, PATH_BYTES),
	{ 0 },
};

static const struct wire_field finding_fields[] = {
	WIRE_FIELD(finding, check, WIRE_NEEDED_TEXT, ID_BYTES),
	WIRE_FIELD(finding, cause, WIRE_NEEDED_TEXT, ID_BYTES),
	WIRE_FIELD(finding, message, WIRE_NEEDED_TEXT, PROSE_BYTES),
	WIRE_FIELD(finding, remedy, WIRE_NEEDED_TEXT, PROSE_BYTES),
	WIRE_FIELD(finding, image, WIRE_TEXT, PATH_BYTES),
	WIRE_FIELD(finding, build_id, WIRE_TEXT, NAME_BYTES),
	WIRE_FIELD(finding, severity, WIRE_U32, PV_ERROR),
	WIRE_FIELD(finding, count, WIRE_U64, 0),
	WIRE_FIELD(finding, total, WIRE_U64, 0),
	{ 0 },
};

static const struct wire_field outcome_fields[] = {
	WIRE_FIELD(check_outcome, check, WIRE_NEEDED_TEXT, ID_BYTES),
	WIRE_FIELD(check_outcome, outcome, WIRE_U32, OUTCOME_SKIPPED),
	WIRE_FIELD(check_outcome, skip_reason, WIRE_TEXT, PROSE_BYTES),
	{ 0 },
};

static const struct wire_field image_fields[] = {
	WIRE_FIELD(image_share, path, WIRE_NEEDED_TEXT, PATH_BYTES),
	WIRE_FIELD(image_share, build_id, WIRE_TEXT, NAME_BYTES),
	WIRE_FIELD(image_share, file, WIRE_TEXT, PATH_BYTES),
	WIRE_FIELD(image_share, file_build_id, WIRE_TEXT, ID_BYTES),
	WIRE_FIELD(image_share, target, WIRE_BOOL, 0),
	WIRE_FIELD(image_share, density_thousandths, WIRE_U64, 0),
	WIRE_FIELD(image_share, percent, WIRE_PERCENT, 0),
	WIRE_FIELD(image_share, found, WIRE_BOOL, 0),
	{ 0 },
};

#define ORIGIN_WIRE_FIELD(field, key)                                              \
	{                                                                          \
		key, WIRE_TEXT, offsetof(struct result, origin[field]), NAME_BYTES \
	}

static const struct wire_field event_fields[] = {
	WIRE_FIELD(event_summary, name, WIRE_NEEDED_TEXT, NAME_BYTES),
	WIRE_FIELD(event_summary, call_graph, WIRE_TEXT, ID_BYTES),
	WIRE_FIELD(event_summary, samples, WIRE_U64, 0),
	WIRE_FIELD(event_summary, frequency, WIRE_U64, 0),
	WIRE_FIELD(event_summary, period, WIRE_U64, 0),
	{ 0 },
};

static const struct wire_field side_map_fields[] = {
	WIRE_FIELD(side_map, pid, WIRE_U32, UINT32_MAX),
	{ 0 },
};

static const struct wire_field process_fields[] = {
	WIRE_FIELD(process_share, pid, WIRE_U32, UINT32_MAX),
	WIRE_FIELD(process_share, name, WIRE_TEXT, ID_BYTES),
	WIRE_FIELD(process_share, percent, WIRE_PERCENT, 0),
	{ 0 },
};

static const struct wire_field result_fields[] = {
	WIRE_FIELD(result, state, WIRE_U32, RESULT_FAILED),
	WIRE_FIELD(result, integrity, WIRE_U32, INTEGRITY_WHOLE),
	WIRE_FIELD(result, transient, WIRE_BOOL, 0),
	WIRE_FIELD(result, archive_fits, WIRE_BOOL, 0),
	WIRE_FIELD(result, error, WIRE_TEXT, PROSE_BYTES),
	WIRE_FIELD(result, recording_id, WIRE_TEXT, RECORDING_ID_DIGITS),
	WIRE_FIELD(result, recorded_at_usec, WIRE_U64, 0),
	FOR_EACH_ORIGIN_FIELD(ORIGIN_WIRE_FIELD),
	WIRE_FIELD(result, suppressed, WIRE_U64, 0),
	WIRE_FIELD(result, samples, WIRE_U64, 0),
	WIRE_FIELD(result, branch_entries, WIRE_U64, 0),
	WIRE_FIELD(result, trace_bytes, WIRE_U64, 0),
	WIRE_FIELD(result, instructions, WIRE_U64, 0),
	WIRE_FIELD(result, verified_percent, WIRE_PERCENT, 0),
	WIRE_FIELD(result, compared_percent, WIRE_PERCENT, 0),
	WIRE_FIELD(result, build_id_only_percent, WIRE_PERCENT, 0),
	WIRE_FIELD(result, spe_records, WIRE_U64, 0),
	WIRE_FIELD(result, duration_nsec, WIRE_U64, 0),
	WIRE_FIELD(result, stacks, WIRE_U64, 0),
	WIRE_FIELD(result, rooted_percent, WIRE_OPTIONAL_PERCENT, 0),
	WIRE_FIELD(result, whole_percent, WIRE_OPTIONAL_PERCENT, 0),
	WIRE_FIELD(result, named_percent, WIRE_OPTIONAL_PERCENT, 0),
	WIRE_FIELD(result, undecoded_trace, WIRE_TEXT, PROSE_BYTES),
	{ 0 },
};

static json_object *add_array(json_object *object, const char *key, const struct wire_field *fields,
			      const GPtrArray *elements)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < elements->len; i++)
		json_object_array_add(array, wire_encode(fields, elements->pdata[i]));
	json_object_object_add(object, key, array);
	return array;
}

json_object *result_encode(const struct result *result)
{
	json_object *answer = wire_encode(result_fields, result);
	json_object *findings = add_array(answer, "findings", finding_fields, result->findings);

	for (size_t i = 0; i < result->findings->len; i++) {
		struct finding *finding = result->findings->pdata[i];
		g_autoptr(GPtrArray) examples = g_ptr_array_new();

		for (size_t j = 0; j < finding->example_count; j++)
			g_ptr_array_add(examples, &finding->examples[j]);
		add_array(json_object_array_get_idx(findings, i), "examples", example_fields,
			  examples);
	}
	add_array(answer, "outcomes", outcome_fields, result->outcomes);
	add_array(answer, "images", image_fields, result->images);
	add_array(answer, "events", event_fields, result->events);
	add_array(answer, "processes", process_fields, result->processes);
	add_array(answer, "side_maps", side_map_fields, result->side_maps);
	return answer;
}

/* These return NULL, or what is invalid. */
static const char *decode_finding(json_object *object, const struct registry *registry,
				  struct finding *finding)
{
	json_object *examples = wire_array(object, "examples", PV_MAX_EXAMPLES);
	const char *invalid = examples ? wire_decode(finding_fields, object, finding) : "examples";

	if (invalid)
		return invalid;
	if (!registry_find(registry, finding->check))
		return "check";
	if (!registry_id_valid(finding->cause))
		return "cause, which must be lower case with hyphens";
	if (finding->severity < PV_NOTE)
		return "severity";

	finding->example_count = json_object_array_length(examples);
	for (size_t i = 0; !invalid && i < finding->example_count; i++)
		invalid = wire_decode(example_fields, json_object_array_get_idx(examples, i),
				      &finding->examples[i]);
	return invalid;
}

static const char *decode_outcome(json_object *object, const struct registry *registry,
				  struct check_outcome *outcome)
{
	return wire_decode(outcome_fields, object, outcome)
		       ?: registry_find(registry, outcome->check) ? NULL
								  : "check";
}

static const char *decode_overview(json_object *answer, struct result *result)
{
	json_object *events = wire_array(answer, "events", RESULT_MAX_EVENTS);
	json_object *processes = wire_array(answer, "processes", RESULT_MAX_PROCESSES);
	json_object *side_maps = wire_array(answer, "side_maps", RESULT_MAX_SIDE_MAPS);
	const char *invalid = events && processes && side_maps ? NULL : "list";

	for (size_t i = 0; !invalid && i < json_object_array_length(events); i++)
		invalid = wire_decode(event_fields, json_object_array_get_idx(events, i),
				      result_add_event(result));
	for (size_t i = 0; !invalid && i < json_object_array_length(processes); i++)
		invalid = wire_decode(process_fields, json_object_array_get_idx(processes, i),
				      result_add_process(result));
	for (size_t i = 0; !invalid && i < json_object_array_length(side_maps); i++)
		invalid = wire_decode(side_map_fields, json_object_array_get_idx(side_maps, i),
				      result_add_side_map(result));
	return invalid;
}

static const char *decode_lists(json_object *answer, const struct registry *registry,
				struct result *result)
{
	/* However many checks there are, each keeps one finding and the count of its others. */
	json_object *findings = wire_array(answer, "findings",
					   MAX(RESULT_MAX_FINDINGS, 2 * registry_count(registry)));
	json_object *outcomes = wire_array(answer, "outcomes", registry_count(registry));
	json_object *images = wire_array(answer, "images", RESULT_MAX_IMAGES);
	const char *invalid = findings && outcomes && images ? NULL : "list";

	for (size_t i = 0; !invalid && i < json_object_array_length(findings); i++)
		invalid = decode_finding(json_object_array_get_idx(findings, i), registry,
					 result_add_finding(result));
	for (size_t i = 0; !invalid && i < json_object_array_length(outcomes); i++)
		invalid = decode_outcome(json_object_array_get_idx(outcomes, i), registry,
					 result_add_outcome(result));
	for (size_t i = 0; !invalid && i < json_object_array_length(images); i++)
		invalid = wire_decode(image_fields, json_object_array_get_idx(images, i),
				      result_add_image(result));
	return invalid ?: decode_overview(answer, result);
}

static const char *decode_head(json_object *answer, struct result *result)
{
	const char *invalid = wire_decode(result_fields, answer, result);

	if (invalid)
		return invalid;
	if (result->recording_id &&
	    strspn(result->recording_id, "0123456789abcdef") != RECORDING_ID_DIGITS)
		return "recording_id";
	if (result->state >= RESULT_NOT_A_RECORDING && !result->error)
		return "error";
	return NULL;
}

int result_decode(json_object *answer, const struct registry *registry, struct result **ret,
		  char **ret_error)
{
	AUTO(result) result = result_new();
	const char *invalid = decode_head(answer, result) ?: decode_lists(answer, registry, result);

	if (invalid) {
		*ret_error = g_strdup_printf("the worker's answer has an invalid %s", invalid);
		return -EBADMSG;
	}
	*ret = g_steal_pointer(&result);
	return 0;
}
