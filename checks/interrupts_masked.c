#include <perfvet/naming.h>

#include "common/check.h"

/* An address is looked up only once it has this many samples, which spares most look-ups. */
#define PILE_SAMPLES 5

/* A compiler may add a suffix to any of them. */
static const char *const unmasking_functions[] = {
	"finish_task_switch",	 "_raw_spin_unlock_irq",   "_raw_read_unlock_irq",
	"_raw_write_unlock_irq", "__do_softirq",	   "handle_softirqs",
	"arch_local_irq_enable", "arch_local_irq_restore",
};

struct pile {
	uint64_t samples;
	const char *function; /* if it is one of those */
};

struct state {
	struct pv_tally piled;
	const struct pile *largest;
	uint64_t maskable_samples;
};

/* An x86 counter raises an NMI. Whether another's does shows only in where its samples land. */
static bool may_be_masked(const struct pv_recording *recording, const struct pv_event *event)
{
	return is_timer(event) || (event->type == PERF_TYPE_HARDWARE && !event->decoded &&
				   recording->arch && !strstr(recording->arch, "86"));
}

static const char *unmasking_function(struct pv_run *run, const struct pv_sample *sample)
{
	const char *name = pv_function_name(run, sample->mapping, sample->ip);

	for (size_t i = 0; name && i < COUNT_OF(unmasking_functions); i++)
		if (strncmp(name, unmasking_functions[i], strlen(unmasking_functions[i])) == 0)
			return name;
	return NULL;
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	if (!sample->mapping || sample->mapping->image->kind != PV_IMAGE_KERNEL ||
	    !sample->mapping->image->target || sample->naming != PV_NAMED ||
	    !may_be_masked(pv_recording(run), sample->event))
		return;

	struct pile *pile = pv_keyed_state(run, sample->ip, sizeof(*pile));

	seen->maskable_samples++;
	if (++pile->samples == PILE_SAMPLES && (pile->function = unmasking_function(run, sample))) {
		pv_tally_sample(run, &seen->piled, sample, sample->ip);
		seen->piled.count += PILE_SAMPLES - 1;
	} else if (pile->function) {
		seen->piled.count++;
	}
	if (pile->function && (!seen->largest || pile->samples > seen->largest->samples))
		seen->largest = pile;
}

/* Kernel threads, and all tasks of an idle host, wake up, do little, and sleep again. */
static bool mostly_sleeps(const struct pv_run *run)
{
	return strcmp(pv_workload_name(run) ?: "", PV_KERNEL_WORKLOAD) == 0 ||
	       pv_percent(pv_idle_samples(run), pv_file_samples(run)) > PV_IDLE_HOST_PERCENT;
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;
	const double percent = pv_percent(seen->piled.count, recording->totals.samples);

	if (seen->maskable_samples)
		pv_examined(run);
	if (seen->largest && reaches(run, percent, "min_percent"))
		report(FINDING(run, "piled-up", .tally = &seen->piled,
			       .total = recording->totals.samples,
			       .severity = warning_if(recording->consumer == PV_FOR_FLAMEGRAPH &&
						      !mostly_sleeps(run) &&
						      reaches(run, percent, "warning_percent"))),
		       "<sample|samples> lie where the kernel enables interrupts again, most in "
		       "%s, and stand for the code that ran before",
		       seen->largest->function);
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "20",
	  "The share of a workload's samples from which it is a note." },
	{ "warning_percent", PV_OPTION_PERCENT, "50",
	  "With --for flamegraph, the share from which it is a warning. Kernel threads and idle "
	  "hosts get only notes." },
	{ 0 },
};

const struct pv_check pv_check_interrupts_masked = {
	.size = sizeof(struct pv_check),
	.id = "interrupts-masked",
	.message_id = "700f58001789427e8399608c0917c0e4",
	.severity = PV_WARNING,
	.summary = "samples pile up where the kernel enables interrupts again",
	.explanation =
		"A timer, or a counter that raises an ordinary interrupt, cannot sample kernel "
		"code that runs with interrupts off. Each such sample is taken at the instruction "
		"that enables them again, so finish_task_switch and _raw_spin_unlock_irqrestore "
		"seem hot, and the scheduler and the code under locks do not appear. The callers "
		"are still about right, and so is all user code. It needs the kernel's symbols, "
		"and leaves idle time out.",
	.remedy =
		"Read that time as the callers'. To see inside, sample with a counter that raises "
		"an NMI: -e cycles on x86, in a guest only if it has a PMU, and on arm64 after "
		"booting with irqchip.gicv3_pseudo_nmi=1.",
	.options = options,
	.sample_traits = PV_HAS_KERNEL_ADDRESS,
	.state_size = sizeof(struct state),
	.start = pv_run_per_workload,
	.sample = on_sample,
	.finish = finish,
};
