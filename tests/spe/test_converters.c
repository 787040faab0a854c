/* What --for says of SPE, which BOLT and AutoFDO read by themselves. */
#include "builder/spe.h"
#include "support/vet.h"

#define MISSING "branch-stack-missing"
#define FILTER "branch-filter-unsuitable"
#define UNREADABLE "consumer-cannot-read"

static struct vet *run_for(enum pv_consumer consumer, bool forks, const struct spe_options *options)
{
	struct vet *vet = vet_new(.arch = "aarch64");
	AUTO(spe) spe = spe_start(vet->rec, options);

	vet_assemble(vet, "main: ldr; bl leaf; b main; leaf: ret");
	rec_map(vet->rec, &vet->file);
	if (forks)
		rec_fork(vet->rec, 5000, 5000);
	for (int i = 0; options->config & SPE_LOAD_FILTER && i < 50; i++)
		spe_record(spe, .pc = program_address(vet->program, "main"), .class = SPE_LOAD);
	if (options->config != SPE_LOAD_FILTER)
		spe_sample(spe, &vet->run, 50);
	spe_flush(spe);
	vet->job.consumer = consumer;
	vet_run(vet);
	return vet;
}
#define RUN(consumer, forks, ...) run_for(consumer, forks, &(struct spe_options){ __VA_ARGS__ })

TEST(bolt_and_autofdo_are_told_their_flag_and_llvm_profgen_has_none)
{
	AUTO(vet) bolt = RUN(PV_FOR_BOLT, true, .config = SPE_BRANCH_FILTER);
	AUTO(vet) autofdo = RUN(PV_FOR_AUTOFDO, true, .event_filter = PV_SPE_RETIRED);
	AUTO(vet) profgen = RUN(PV_FOR_LLVM_PROFGEN, true, .config = SPE_BRANCH_FILTER);

	expect(bolt, strstr(assert_only(bolt, MISSING, PV_NOTE, 1)->remedy, "perf2bolt --spe"));
	expect(autofdo, strstr(assert_only(autofdo, MISSING, PV_NOTE, 1)->remedy, "perf_spe"));
	expect(profgen, !strstr(assert_only(profgen, MISSING, PV_WARNING, 1)->remedy, "inject"));
	assert_outcome(bolt, FILTER, OUTCOME_PASSED);
}

TEST(a_filter_that_drops_or_picks_branches_is_the_one_finding)
{
	AUTO(vet) loads = RUN(PV_FOR_BOLT, false, .config = SPE_LOAD_FILTER);
	AUTO(vet) mispredicted = RUN(PV_FOR_BOLT, false, .event_filter = 1 << 7);
	AUTO(vet) slow = RUN(PV_FOR_AUTOFDO, false, .min_latency = 30);
	AUTO(vet) both = RUN(PV_FOR_BOLT, false, .config = SPE_LOAD_FILTER | SPE_BRANCH_FILTER);

	assert_only(loads, FILTER, PV_WARNING, 50);
	assert_only(mispredicted, FILTER, PV_WARNING, 50);
	assert_only(slow, FILTER, PV_WARNING, 50);
	assert_sound(both);
}

TEST(autofdo_needs_contexts_unless_it_sees_one_process)
{
	AUTO(vet) several = RUN(PV_FOR_AUTOFDO, true, .no_context = true);
	AUTO(vet) timeless = RUN(PV_FOR_AUTOFDO, false, .no_context = true, .per_thread = true);
	AUTO(vet) one = RUN(PV_FOR_AUTOFDO, false, .no_context = true);
	AUTO(vet) bolt = RUN(PV_FOR_BOLT, true, .no_context = true);

	assert_only(several, UNREADABLE, PV_WARNING, 50);
	assert_only(timeless, UNREADABLE, PV_WARNING, 50);
	assert_sound(one);
	assert_sound(bolt);
}
