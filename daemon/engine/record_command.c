#include "engine/record_command.h"

#include <perfvet/callstack.h>
#include <time.h>

#include "base/shell_word.h"
#include "common/check.h"

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define DEFAULT_BUFFER_BYTES (512 * KIB)
/* From Linux 5.16, what any user may lock beyond the default buffers. perf fails past the limit. */
#define LOCKABLE_BYTES (8 * MIB)
#define HOST_BUFFERS_BYTES (256 * MIB)
#define LARGEST_BUFFER_BYTES (16 * MIB)
/* What perf record --call-graph dwarf writes for a busy CPU with its defaults. */
#define MOST_BYTES_PER_SECOND (4000 * 8 * KIB)
#define MOST_FILLS_PER_SECOND 20
#define SAMPLE_BYTES 256
#define CYCLES_PER_SECOND 3e9
/* Nothing shows how deep the stacks are before there are dumps. A whole host gets smaller ones. */
#define FIRST_HOST_DUMP_BYTES 16384

struct command {
	const struct pv_recording *recording;
	const struct record_change *change;
	const struct pv_event *event; /* the busiest */
	uint32_t cpus;
	uint32_t dump_bytes; /* 0: no dumps */
	GString *text;
};

static G_GNUC_PRINTF(2, 3) void add(struct command *command, const char *format, ...)
{
	va_list arguments;

	if (command->text->len)
		g_string_append_c(command->text, ' ');
	va_start(arguments, format);
	g_string_append_vprintf(command->text, format, arguments);
	va_end(arguments);
}

static const struct pv_event *busiest_event(const struct pv_recording *recording)
{
	const struct pv_event *busiest = NULL;

	FOR_EACH_EVENT (event, recording)
		if (!is_dummy(event) &&
		    (!busiest || event->totals.samples > busiest->totals.samples))
			busiest = event;
	return busiest;
}

bool record_command_is_known(const struct pv_recording *recording)
{
	/* The names of events do not tell which of them read which others' counters. */
	FOR_EACH_EVENT (event, recording)
		if (event->decoded || event->sample_type & PERF_SAMPLE_READ)
			return false;
	return !recording->android && !recording->counts_only && busiest_event(recording);
}

static void add_events(struct command *command)
{
	if (command->change->event) {
		add(command, "-e %s", command->change->event);
		return;
	}
	FOR_EACH_EVENT (event, command->recording) {
		g_autofree char *quoted = shell_quote(event->name);
		const bool plain = !event->name[strspn(
			event->name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/:=,._-")];

		/* A name with a space stands in for one that the recording lacks. */
		if (is_off_cpu(event))
			add(command, "--off-cpu");
		else if (!is_dummy(event) && *event->name && !strchr(event->name, ' '))
			add(command, "-e %s", plain ? event->name : quoted);
	}
}

static void add_call_graph(struct command *command)
{
	const struct record_change *change = command->change;
	const struct pv_event *event = command->event;
	const bool dumped = event->sample_type & PERF_SAMPLE_STACK_USER;

	if (change->call_graph ? change->call_graph == CALL_GRAPH_DWARF : dumped) {
		const uint32_t first = command->recording->system_wide
					       ? FIRST_HOST_DUMP_BYTES
					       : PV_LARGEST_STACK_DUMP_BYTES;

		command->dump_bytes =
			dumped ? MAX(change->dump_bytes, event->sample_stack_user) : first;
		add(command, "--call-graph dwarf,%" PRIu32, command->dump_bytes);
	} else if (!change->call_graph &&
		   event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
		if (!change->every_branch)
			add(command, "--call-graph lbr");
	} else if (change->call_graph || event->sample_type & PERF_SAMPLE_CALLCHAIN) {
		add(command, "--call-graph fp");
	}
}

static void add_branch_filter(struct command *command)
{
	static const char *const filters[] = { "u",	   "k",	      "hv",	  "any",
					       "any_call", "any_ret", "ind_call", "abort_tx",
					       "in_tx",	   "no_tx",   "cond" };
	const uint64_t levels = PERF_SAMPLE_BRANCH_PLM_ALL;
	uint64_t bits = command->event->branch_sample_type;
	g_autoptr(GString) list = g_string_new(NULL);

	if (command->change->every_branch)
		bits = (bits & levels) | PERF_SAMPLE_BRANCH_ANY;
	else if (!(command->event->sample_type & PERF_SAMPLE_BRANCH_STACK) ||
		 bits & PERF_SAMPLE_BRANCH_CALL_STACK)
		return;
	for (size_t bit = G_N_ELEMENTS(filters); bit-- > 0;)
		if (bits >> bit & 1)
			g_string_append_printf(list, "%s%s", list->len ? "," : "", filters[bit]);
	add(command, "-j %s", list->len ? list->str : "any");
}

/* Only older versions of perf store their arguments. */
static uint64_t former_buffer_bytes(const char *command_line)
{
	g_autoptr(GRegex) option =
		g_regex_new("^(?:(?! -- ).)*? (?:-m ?|--mmap-pages[ =])([0-9]{1,7})([BKMG]?)\\b",
			    G_REGEX_RAW, 0, NULL);
	g_autofree char *start = g_strndup(command_line ?: "", 1024);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(option, start, 0, &match))
		return DEFAULT_BUFFER_BYTES;

	g_autofree char *number = g_match_info_fetch(match, 1);
	g_autofree char *unit = g_match_info_fetch(match, 2);

	return g_ascii_strtoull(number, NULL, 10) << (*unit ? 10 * strcspn("BKMG", unit) : 12);
}

static uint64_t largest_buffer_bytes(const struct command *command)
{
	const uint64_t all = command->recording->system_wide ? HOST_BUFFERS_BYTES
			     : pv_release_before(command->recording->kernel, 5, 16)
				     ? 0
				     : LOCKABLE_BYTES;
	uint64_t bytes = DEFAULT_BUFFER_BYTES;

	while (command->cpus && bytes < LARGEST_BUFFER_BYTES && 2 * bytes * command->cpus <= all)
		bytes *= 2;
	return bytes;
}

/* Samples in a second of one busy CPU, or of all of them where the event does not tell. */
static double rate_of(const struct command *command, uint64_t frequency, uint64_t period)
{
	const struct pv_recording *recording = command->recording;
	const double seconds =
		(double)(recording->last_sample_time - recording->first_sample_time) / 1e9;

	if (frequency || !period)
		return (double)frequency;
	if (is_timer(command->event))
		return 1e9 / (double)period;
	if (command->event->freq)
		return CYCLES_PER_SECOND / (double)period;
	return seconds > 0 ? (double)command->event->totals.samples / seconds *
				     (double)command->event->sample_period / (double)period
			   : 0;
}

/* A rate that is not round keeps out of step with the program's own timers. */
static uint64_t odd_rate(double rate)
{
	const uint64_t step = rate >= 1000 ? 1000 : rate >= 100 ? 100 : 10;

	return rate < 10 ? 1 : (uint64_t)MIN(rate, 1e6) / step * step - 1;
}

/* Returns the size of the buffer. */
static uint64_t add_rate(struct command *command)
{
	const struct record_change *change = command->change;
	const struct pv_event *event = command->event;
	const bool changed = change->frequency || change->period;
	const uint64_t frequency = changed	 ? change->frequency
				   : event->freq ? event->sample_period
						 : 0;
	const uint64_t period = changed ? change->period : event->freq ? 0 : event->sample_period;
	const double rate = rate_of(command, frequency, period);
	const uint64_t former = former_buffer_bytes(command->recording->command_line);
	uint64_t buffer = MAX(former, DEFAULT_BUFFER_BYTES);
	double most = rate;

	if (change->larger_buffer || command->dump_bytes > event->sample_stack_user) {
		buffer = MAX(buffer, largest_buffer_bytes(command));
		most = (double)MIN(MOST_BYTES_PER_SECOND, buffer * MOST_FILLS_PER_SECOND) /
		       (command->dump_bytes ?: SAMPLE_BYTES);
	}
	if (change->larger_buffer && buffer < 4 * former)
		most = MIN(most, rate / 4);

	/* These options would also thin out a tracepoint, or be taken for a tracer's. */
	FOR_EACH_EVENT (other, command->recording)
		if (other->type == PERF_TYPE_TRACEPOINT ||
		    (other->trace_format && other->trace_format != PV_FORMAT_ARM_SPE))
			return buffer;
	if (most < rate && change->period)
		add(command, "-c %" PRIu64, (uint64_t)MIN((double)period * rate / most, 1e18) | 1);
	else if (most < rate && !event->trace_format)
		add(command, "-F %" PRIu64, odd_rate(most));
	else if (frequency || (period && !change->event))
		add(command, "%s %" PRIu64, frequency ? "-F" : "-c", frequency ?: period);
	return buffer;
}

static void add_buffers(struct command *command, uint64_t bytes)
{
	g_autoptr(GString) sizes = g_string_new(NULL);

	if (bytes > DEFAULT_BUFFER_BYTES)
		g_string_printf(sizes, "%" PRIu64 "M", (bytes + MIB - 1) / MIB);
	if (command->change->aux_buffer_mib)
		g_string_append_printf(sizes, ",%" PRIu64 "M", command->change->aux_buffer_mib);
	if (sizes->len)
		add(command, "-m %s", sizes->str);
}

static void add_flags(struct command *command)
{
	const struct pv_recording *recording = command->recording;
	const struct record_change *change = command->change;
	const struct pv_event *event = command->event;
	bool build_ids = change->build_ids;

	FOR_EACH_EVENT (other, recording)
		build_ids |= other->build_id;

	const struct {
		bool wanted;
		const char *flag;
	} flags[] = {
		{ build_ids, "--buildid-mmap" },
		{ change->kcore || recording->has_kcore, "--kcore" },
		{ change->longer_map_timeout, "--proc-map-timeout 10000" },
		{ event->sample_type & PERF_SAMPLE_CGROUP, "--all-cgroups" },
		/* Stack dumps and tracers bring this field along. */
		{ event->sample_type & PERF_SAMPLE_DATA_SRC && !event->sample_stack_user &&
			  !event->trace_format,
		  "-d" },
		{ event->sample_type & PERF_SAMPLE_WEIGHT_TYPE, "-W" },
		{ recording->compressed_records && !change->uncompressed &&
			  !(recording->consumer & PV_FOR_CONVERTERS),
		  "-z" },
		{ recording->system_wide, "-a" },
	};

	if (change->monotonic_clock || event->use_clockid)
		add(command, "-k %d", change->monotonic_clock ? CLOCK_MONOTONIC : event->clockid);
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		if (flags[i].wanted)
			add(command, "%s", flags[i].flag);
}

char *record_command_options(const struct examination *examination,
			     const struct record_change *change)
{
	struct command command = { .recording = &examination->recording,
				   .change = change,
				   .event = busiest_event(&examination->recording),
				   .cpus = examination->perfdata->cpu_count,
				   .text = g_string_new(NULL) };

	g_assert(command.event);
	add_events(&command);
	add_call_graph(&command);
	add_branch_filter(&command);
	add_buffers(&command, add_rate(&command));
	add_flags(&command);
	return g_string_free(command.text, false);
}

char *record_command_workload(const struct examination *examination)
{
	const struct pv_recording *recording = &examination->recording;
	const uint64_t seconds = (examination->result->duration_nsec + 500000000) / 1000000000;

	if (examination->perf_starts_workload && !recording->system_wide)
		return g_strdup("-- COMMAND");
	return g_strdup_printf("%s-- sleep %" PRIu64, recording->system_wide ? "" : "-p PID ",
			       seconds ?: 10);
}
