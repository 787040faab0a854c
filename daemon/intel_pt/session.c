#include "intel_pt/session.h"

#include "base/each.h"
#include "base/search.h"

/* Bits of the event's `config` for which AUXTRACE_INFO has no mask. */
#define CONFIG_PT (UINT64_C(1) << 0)
#define CONFIG_BRANCH (UINT64_C(1) << 13)
#define CONFIG_PSB_PERIOD_SHIFT 24
#define CONFIG_NOTNT (UINT64_C(1) << 55)

void *ipt_session_new(struct processes *processes, uint64_t info_offset G_GNUC_UNUSED,
		      struct cursor info, uint32_t *ret_event_type)
{
	struct ipt_session *session = g_new(struct ipt_session, 1);

	*session = (struct ipt_session){
		.processes = processes,
		.info_words = MIN(info.left / sizeof(uint64_t), IPT_INFO_WORDS),
		.poke_times = g_array_new(false, false, sizeof(uint64_t)),
		.loss_times = g_array_new(false, false, sizeof(uint64_t)),
		.change_times = g_array_new(false, false, sizeof(uint64_t)),
	};
	switches_init(&session->switches, processes->perfdata);
	for (size_t i = 0; i < session->info_words; i++)
		session->info[i] = cursor_u64(&info);
	/* A type of the kernel's own is no tracer's, whatever a damaged record says. */
	*ret_event_type = session->info[IPT_INFO_PMU_TYPE] < PERF_TYPE_MAX
				  ? UINT32_MAX
				  : (uint32_t)session->info[IPT_INFO_PMU_TYPE];
	return session;
}

void ipt_session_free(void *state)
{
	struct ipt_session *session = state;

	if (!session)
		return;

	switches_done(&session->switches);
	g_array_unref(session->poke_times);
	g_array_unref(session->loss_times);
	g_array_unref(session->change_times);
	g_free(session);
}

int ipt_session_absorb(void *state, const struct record *record)
{
	struct ipt_session *session = state;

	if (record->type == PERF_RECORD_TEXT_POKE || record->type == PERF_RECORD_LOST) {
		const uint64_t time = record_trailer(session->processes->perfdata, record).time;

		g_array_append_val(record->type == PERF_RECORD_LOST ? session->loss_times
								    : session->poke_times,
				   time);
	}
	return switches_absorb(&session->switches, record);
}

uint64_t ipt_next_time(const GArray *times, uint64_t time)
{
	const size_t next =
		PARTITION_POINT(i, times->len, g_array_index(times, uint64_t, i) <= time);

	return next < times->len ? g_array_index(times, uint64_t, next) : UINT64_MAX;
}

static void sort_times(struct ipt_session *session)
{
	g_array_append_vals(session->change_times, session->poke_times->data,
			    session->poke_times->len);
	FOR_EACH_IN_ARRAY (const struct space_change, change, session->processes->changes)
		g_array_append_val(session->change_times, change->mapping.time);
	g_array_sort(session->change_times, compare_u64);
	g_array_sort(session->poke_times, compare_u64);
	g_array_sort(session->loss_times, compare_u64);
	switches_sort(&session->switches);
}

static const struct pv_event *tracing_event(const struct ipt_session *session)
{
	FOR_EACH_POINTER (const struct event, event, session->processes->perfdata->events.list)
		if (event->view.trace_format == PV_FORMAT_INTEL_PT)
			return &event->view;
	return NULL;
}

static const char *why_unfollowable(const struct ipt_session *session, const struct pv_event *event)
{
	if (!event || session->info_words <= IPT_INFO_PER_CPU)
		return "the recording does not say how Intel PT was set up, so its trace was not "
		       "compared with the code; record again";
	if (event->config & CONFIG_PT && !(event->config & CONFIG_BRANCH))
		return "Intel PT was set to trace no branches, so there is nothing to compare with "
		       "the code; record without branch=0";
	if (event->config & CONFIG_NOTNT)
		return "Intel PT was set to leave out conditional branches, so its trace cannot be "
		       "followed; record without notnt";
	if (!x86_supported)
		return "this build of perfvet cannot read x86 code, so the Intel PT trace was not "
		       "followed; check it on a little-endian host";
	return NULL;
}

void ipt_session_complete(void *state, const struct aux_buffers *aux)
{
	struct ipt_session *session = state;
	const struct pv_event *event = tracing_event(session);
	const uint64_t config = event ? event->config : 0;
	const uint64_t *info = session->info;
	const uint64_t period_mask = info[IPT_INFO_MTC_PERIOD_MASK];

	sort_times(session);
	session->why_unfollowable = why_unfollowable(session, event);
	session->timestamps_on = config & info[IPT_INFO_TSC_MASK];
	session->cycle_counts_off =
		event && info[IPT_INFO_CYC_MASK] && !(config & info[IPT_INFO_CYC_MASK]);
	session->compresses_returns = !(config & info[IPT_INFO_NORETCOMP_MASK]);
	session->filtered = info[IPT_INFO_FILTER_LENGTH] != 0;
	session->traces_user_code = event && !event->exclude_user;
	session->system_wide = aux->system_wide;
	session->most_bytes_to_psb = 2 * UINT64_C(2048) << (config >> CONFIG_PSB_PERIOD_SHIFT & 15);
	if (period_mask)
		session->mtc_shift = (config & period_mask) >> __builtin_ctzll(period_mask) & 15;
	if (session->processes->timed && info[IPT_INFO_TIME_IS_VALID])
		session->clock = (struct trace_clock){ .shift = info[IPT_INFO_TIME_SHIFT],
						       .mult = info[IPT_INFO_TIME_MULT],
						       .zero = info[IPT_INFO_TIME_ZERO] };
}
