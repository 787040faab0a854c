/* What contradicts an image, and what only looks as if it did. */
#include <string.h>

#include "support/vet.h"

#define BASE 0x401000

/* Five runs, because one contradiction alone may be put down to chance. */
static struct vet *run_packets(const char *source, size_t steps, const char *packets)
{
	struct vet *vet = vet_new();

	vet_assemble(vet, source);
	vet_trace(vet);
	for (int i = 0; i < 5; i++) {
		vet->run = EXECUTION(vet->program, .outcomes = "NNNN");
		etm_run(vet->etm, &vet->run, steps);
		etm_packets(vet->etm, packets);
		tracing_flush(vet->tracing);
	}
	vet_supply(vet);
	vet_run(vet);
	return vet;
}

/* After the first step the source is at 0x401004. "95 0N" is the address 0x401000 + 4 x N. */
static const struct {
	const char *name;
	const char *source;
	const char *packets;
	bool contradicts;
} cases[] = {
	{ "N on a jump", "main: cbz main; nop; b main; b main", "f6", true },
	{ "N on a call", "main: cbz main; nop; bl main; b main", "f6", true },
	{ "N on a return", "main: cbz main; nop; ret; b main", "f6", true },
	{ "N on a conditional branch", "main: cbz main; nop; cbz main; b main", "f6", false },
	{ "N on a jump to the next instruction", "main: cbz main; b .next; .next: b main", "f6 f7",
	  false },
	{ "an atom while a target is due", "main: cbz main; ret; b main", "f7 f7", true },
	{ "an atom after the target", "main: cbz main; ret; b main", "f7 95 02 f7", false },
	{ "an exception while a target is due", "main: cbz main; ret; nop; b main",
	  "f7 06 1d 95 03", true },
	{ "an exception that carries the target", "main: cbz main; ret; nop; b main",
	  "f7 06 5c 95 03", false },
	{ "an address other than a jump's target", "main: cbz main; b .far; nop; .far: b main",
	  "f7 95 02 f7", true },
	{ "an address that repeats a jump's target", "main: cbz main; b .far; nop; .far: b main",
	  "f7 95 03 f7", false },
	{ "an address out of nowhere", "main: cbz main; b main; nop; b main", "95 02 f7", true },
	{ "the same after Trace On", "main: cbz main; b main; nop; b main", "04 95 02 f7", false },
	{ "a periodic address elsewhere", "main: cbz main; b main; nop; b main",
	  "00 00 00 00 00 00 00 00 00 00 00 80 01 00 85 02 08 40 00 00 00 00 00 b0 92 10 00 00 f7",
	  true },
	{ "the same after an overflow", "main: cbz main; b main; nop; b main",
	  "00 05 00 00 00 00 00 00 00 00 00 00 00 80 01 00 85 02 08 40 00 00 00 00 00 b0 92 10 00 "
	  "00 f7",
	  false },
	{ "the same after a discard", "main: cbz main; b main; nop; b main",
	  "00 03 00 00 00 00 00 00 00 00 00 00 00 80 01 00 85 02 08 40 00 00 00 00 00 b0 92 10 00 "
	  "00 f7",
	  false },
	{ "an exception beyond a branch", "main: cbz main; nop; b main; nop; b main", "06 1d 95 04",
	  true },
	{ "an exception before the block", "main: cbz main; nop; b main", "06 1d 95 00", true },
	{ "an exception inside the block", "main: cbz main; nop; b main", "06 1d 95 02", false },
	{ "an exception at the block's start", "main: cbz main; nop; b main", "06 1d 95 01",
	  false },
	{ "N on a return after code that is not mapped", "main: cbz main; ret",
	  "f7 9a 00 00 70 00 f6 f7 f7 f6 9a 00 08 40 00 f6 f6", true },
	{ "a return from code that is not mapped", "main: cbz main; ret",
	  "f7 9a 00 00 70 00 f6 f7 9a 00 08 40 00 f6 f7", false },
};

TEST(each_rule_fires_and_its_near_miss_does_not)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		AUTO(vet) vet = run_packets(cases[i].source, 1, cases[i].packets);

		vet->label = cases[i].name;
		if (cases[i].contradicts)
			assert_string_equal(assert_finding(vet, "wrong-image", PV_ERROR, 5)->cause,
					    "flow");
		else
			assert_sound(vet);
	}
}

TEST(a_contradiction_that_steps_backwards_is_also_a_backwards_address)
{
	static const char source[] = "main: cbz main; cbz main; nop; b main; b main";
	AUTO(vet) backwards = run_packets(source, 2, "95 01 f6");
	AUTO(vet) forwards = run_packets(source, 2, "95 04 f7");

	assert_finding(backwards, "wrong-image", PV_ERROR, 5);
	assert_finding(backwards, "backwards-address", PV_ERROR, 5);
	assert_only(forwards, "wrong-image", PV_ERROR, 5);
}

TEST(decoding_resumes_after_a_bad_packet)
{
	AUTO(vet) vet = vet_new();

	vet_assemble(vet, "main: nop; b main");
	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 10);
	etm_packets(vet->etm, "08");
	vet->etm->state = ETM_UNSYNCED;
	etm_run(vet->etm, &vet->run, 20);
	vet_supply(vet);
	vet_run(vet);
	assert_silent(vet, "wrong-image");
	assert_int_equal(vet->result->instructions, 60);
	assert_int_equal(spy_count_trace_events(vet->seen, PV_TRACE_BAD_PACKET), 1);
}

TEST(opcodes_newer_than_the_installed_opencsd_are_no_wrong_image)
{
	for (int speculative = 0; speculative < 2; speculative++) {
		AUTO(vet) vet = vet_new();

		vet_program(vet, program_generate(.level = OP_NEWEST));
		vet_trace(vet, .etm = { .ete = true, .speculative = speculative });
		etm_run(vet->etm, &vet->run, 5000);
		vet_supply(vet);
		vet_run(vet);
		assert_sound(vet);
	}
}

static const char keyed[] =
	"main: bl first; cbz .skip; bl keyed; .skip: bl last; b main;"
	"first: add; tbz .out; ldr; .out: ret;"
	"keyed: cmp; .key: b .slow; add; ret; .slow: cbz .done; bl last; .done: ret;"
	"last: str; .spare: nop; b.eq last; ret";

static void locate_patch(const struct etm_options *options, const char *label, const char *mnemonic,
			 const char *function)
{
	AUTO(vet) vet = vet_new();

	vet_assemble(vet, keyed);
	vet_trace(vet, .etm = *options);
	etm_run(vet->etm, &vet->run, 5000);

	const uint64_t patched = program_address(vet->program, label);

	program_patch(vet->program, patched, mnemonic, BASE);
	vet_supply(vet);
	vet_run(vet);

	const struct finding *finding = assert_finding(vet, "wrong-image", PV_ERROR, ANY_COUNT);

	expect(vet, g_strcmp0(finding->examples[0].symbol, function) == 0);
	expect(vet, patched - finding->examples[0].address <= 4);
	expect(vet, finding->examples[0].detail && finding->count <= finding->total);
	assert_string_equal(finding->image, VET_APP);
}

TEST(a_jump_that_the_image_lacks_is_located)
{
	locate_patch(&(struct etm_options){ 0 }, ".key", "nop", "keyed");
}

TEST(a_jump_that_only_the_image_has_is_located)
{
	locate_patch(&(struct etm_options){ 0 }, ".spare", "b", "last");
	locate_patch(&(struct etm_options){ .branch_broadcast = true }, ".spare", "b", "last");
}

TEST(a_patch_is_noticed_through_the_return_stack)
{
	AUTO(vet) vet = vet_new();

	vet_assemble(vet, keyed);
	vet_trace(vet, .etm.return_stack = true);
	etm_run(vet->etm, &vet->run, 5000);
	program_patch(vet->program, program_address(vet->program, ".key"), "nop", 0);
	vet_supply(vet);
	vet_run(vet);
	assert_finding(vet, "wrong-image", PV_ERROR, ANY_COUNT);
}

TEST(another_build_and_a_patch_get_different_remedies)
{
	AUTO(vet) vet = vet_new();
	AUTO(program) rebuilt = program_generate(.seed = 2, .functions = 60);

	vet_program(vet, program_generate(.seed = 1, .functions = 60));
	vet->file.build_id[0] = '\0';
	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 30000);
	program_patch(vet->program, program_address(vet->program, "nest_61") - 4, "b", BASE);
	vet_supply(vet);
	vet_run(vet);

	g_autofree char *for_patch =
		g_strdup(assert_finding(vet, "wrong-image", PV_ERROR, ANY_COUNT)->remedy);

	vet->file.program = rebuilt;
	vet_supply(vet);
	vet_run(vet);
	assert_string_not_equal(assert_finding(vet, "wrong-image", PV_ERROR, ANY_COUNT)->remedy,
				for_patch);
}

/* After a Q element the return address can lie below where the decoder thinks it is. */
TEST(the_full_decoders_walk_to_an_exception_is_neither_counted_nor_judged)
{
	AUTO(vet) vet = vet_new();

	vet_assemble(vet, "main: nop; cbz main; nop; nop; b main");
	blob_fill(vet->program->code, 0, 64);
	vet_trace(vet, .etm.speculative = true);
	vet->run.outcomes = "N";
	etm_run(vet->etm, &vet->run, 1);
	etm_packets(vet->etm, "06 05 95 01 2d 01");
	vet_supply(vet);
	vet_run(vet);
	assert_sound(vet);
	assert_int_equal(vet->result->instructions, 2);
}

TEST(an_image_of_zeros_is_wrong_and_its_walk_ends)
{
	for (int speculative = 0; speculative < 2; speculative++) {
		AUTO(vet) vet = vet_new();

		vet_trace(vet, .etm.speculative = speculative);
		etm_run(vet->etm, &vet->run, 2000);
		memset(vet->program->code->data, 0, vet->program->code->size);
		vet_supply(vet);
		vet_run(vet);
		assert_finding(vet, "wrong-image", PV_ERROR, ANY_COUNT);
	}
}

TEST(a_patch_in_very_long_straight_line_code_is_located)
{
	g_autoptr(GString) source =
		g_string_new("main: bl long; b main; long: add; .key: b .out; ");
	AUTO(vet) vet = vet_new();

	for (int i = 0; i < 1500; i++)
		g_string_append(source, "add; ");
	g_string_append(source, ".out: ret");
	vet_assemble(vet, source->str);
	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 200);
	program_patch(vet->program, program_address(vet->program, ".key"), "nop", 0);
	vet_supply(vet);
	vet_run(vet);
	assert_int_equal(
		assert_finding(vet, "wrong-image", PV_ERROR, ANY_COUNT)->examples[0].address,
		program_address(vet->program, ".key"));
}

TEST(code_that_another_mapping_hides_is_not_followed)
{
	AUTO(vet) vet = vet_new();

	vet_assemble(vet, "main: nop; b .far; nop; .far: nop; b main");
	vet_trace(vet);
	vet_supply(vet);
	etm_run(vet->etm, &vet->run, 200);
	tracing_flush(vet->tracing);

	/* In a second process, what runs at .far has a conditional branch for the file's jump. */
	vet->rec->pid = 7;
	rec_exec(vet->rec, "app");
	rec_map(vet->rec, &vet->file);
	rec_mmap(vet->rec, .path = "/lib/other.so", .start = program_address(vet->program, ".far"),
		 .size = 4096);
	for (int i = 0; i < 5; i++) {
		vet->run = EXECUTION(vet->program);
		etm_switch(vet->etm, 7);
		etm_run(vet->etm, &vet->run, 1);
		etm_packets(vet->etm, "f6");
		tracing_flush(vet->tracing);
	}
	vet_run(vet);
	assert_silent(vet, "wrong-image");
}
