/* Trace that is overwritten with zeros or garbage is never clean, and accuses nothing else. */
#include "support/pt_fixture.h"

#define STEPS 30000
#define SEEDS 6

enum filler {
	ZEROS,
	GARBAGE,
	FILLERS
};

static void overwrite(struct blob *trace, size_t start, size_t size, enum filler filler,
		      struct dice *dice)
{
	for (size_t i = start; i < MIN(start + size, trace->size); i++)
		trace->data[i] = filler == ZEROS ? 0 : (uint8_t)dice_below(dice, 256);
}

/* It spares the first tenth or the last. */
static void overwrite_most(struct blob *trace, enum filler filler, uint32_t seed)
{
	struct dice dice = { seed };

	overwrite(trace, seed % 2 ? trace->size / 10 : 0, trace->size / 10 * 9 + 10, filler, &dice);
}

static void make_holes(struct blob *trace, enum filler filler, uint32_t seed)
{
	struct dice dice = { seed };

	for (size_t at = 200; at < trace->size; at += 300 + dice_below(&dice, 600))
		overwrite(trace, at, 32 + dice_below(&dice, 64), filler, &dice);
}

static void assert_damage_alone(struct vet *vet)
{
	const struct finding *damage = vet_finding(vet, "malformed-file", "trace");
	const struct finding *flow = vet_finding(vet, "wrong-image", NULL);

	expect(vet, damage && damage->severity == PV_WARNING);
	expect(vet, !flow || flow->severity == PV_NOTE);
	assert_silent(vet, "backwards-address");
	assert_silent(vet, "kernel-map-hidden");
	assert_silent(vet, "kernel-trace-without-kcore");
}

static void damage_intel_pt(void (*damage)(struct blob *, enum filler, uint32_t))
{
	for (uint32_t seed = 1; seed <= SEEDS; seed++) {
		for (enum filler filler = 0; filler < FILLERS; filler++) {
			AUTO(pt_fixture)
			pt = pt_generate(seed, .cpus = 1, .kernel = seed > SEEDS / 2);

			pt_run(pt, STEPS);

			AUTO(blob) trace = ipt_take(pt->tracing->ipt);

			damage(trace, filler, seed);
			ipt_tracing_write_buffer(pt->tracing, 0, trace);
			pt_check(pt);
			assert_damage_alone(pt->vet);
		}
	}
}

static void damage_coresight(void (*damage)(struct blob *, enum filler, uint32_t))
{
	for (uint32_t seed = 1; seed <= SEEDS; seed++) {
		for (enum filler filler = 0; filler < FILLERS; filler++) {
			AUTO(vet) vet = vet_new();

			vet_program(vet, program_generate(.seed = seed));
			vet_trace(vet, .etm.speculative = seed > SEEDS - 2);
			etm_run(vet->etm, &vet->run, STEPS);

			AUTO(blob) frames = tracing_take_frames(vet->tracing);

			damage(frames, filler, seed);
			rec_auxtrace(vet->rec, 0, frames, false);
			vet_supply(vet);
			vet_run(vet);
			assert_damage_alone(vet);
		}
	}
}

X86_TEST(intel_pt_that_is_mostly_overwritten_is_a_warning)
{
	damage_intel_pt(overwrite_most);
}

X86_TEST(holes_in_intel_pt_convict_no_binary)
{
	damage_intel_pt(make_holes);
}

TEST(coresight_that_is_mostly_overwritten_is_a_warning)
{
	damage_coresight(overwrite_most);
}

TEST(holes_in_coresight_convict_no_binary)
{
	damage_coresight(make_holes);
}

X86_TEST(a_little_damage_leaves_intel_pt_unverified)
{
	AUTO(pt_fixture) pt = pt_generate(1, .cpus = 1, .ipt.psb_period = 256);

	pt_run(pt, STEPS);
	ipt_packets(pt->tracing->ipt, "02 ff");
	pt_run(pt, STEPS);
	pt_check(pt);
	assert_sound(pt->vet);
	assert_finding(pt->vet, "malformed-file", PV_NOTE, 1);
	assert_outcome(pt->vet, "malformed-file", OUTCOME_SKIPPED);
}
