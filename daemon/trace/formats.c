/* The table of trace formats. */
#include "trace/format.h"

static const struct trace_format formats[] = {
	{ PV_FORMAT_INTEL_PT, "Intel PT", 1, { "intel_pt" }, &intel_pt_decoder },
	{ PV_FORMAT_OTHER, "Intel BTS", 2, { "intel_bts" }, NULL },
	{ PV_FORMAT_CORESIGHT, "CoreSight", 3, { "cs_etm", "cs-etm" }, &coresight_decoder },
	{ PV_FORMAT_ARM_SPE, "Arm SPE", 4, { "arm_spe" }, &spe_decoder },
};

const struct trace_format *trace_format_of_type(uint32_t auxtrace_type)
{
	static const struct trace_format unknown = { .id = PV_FORMAT_OTHER,
						     .name = "this kind of" };

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (formats[i].auxtrace_type == auxtrace_type)
			return &formats[i];
	return &unknown;
}

enum pv_trace_format trace_format_named(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		const char *const *prefixes = formats[i].pmu_prefixes;

		if (g_str_has_prefix(name, prefixes[0]) ||
		    (prefixes[1] && g_str_has_prefix(name, prefixes[1])))
			return formats[i].id;
	}
	return PV_FORMAT_NONE;
}
