/* Single packets against small programs: what contradicts an image, and what only looks as if it
 * did. */
#include "perfdata/cursor.h"
#include "support/pt_fixture.h"

#define PSB "02 82 02 82 02 82 02 82 02 82 02 82 02 82 02 82 "
#define PSBEND "02 23 "
#define OVF "02 f3 "
#define CBR "02 03 18 00 "
#define TAKEN "06 "
#define NOT_TAKEN "04 "
#define PGD "01 "
#define PADS "00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 "
/* These take the low byte of an address in the program. */
#define PGE(byte) "51 " #byte " 10 40 00 "
#define TIP(byte) "4d " #byte " 10 40 00 "
#define FUP(byte) "5d " #byte " 10 40 00 "
#define PGD_TO(byte) "41 " #byte " 10 40 00 "

/* The instructions are at 00, 04, 0a, 0e and 10. */
#define BRANCHES_PROGRAM "main: add; je .other; add; jmp.rax main; .other: syscall; jmp main"
/* At 00, 05, 07, 0c and 10. */
#define CALLS_PROGRAM "main: call leaf; syscall; jmp main; leaf: add; ret"

/* A single mismatch is a note, so each row's packets come several times. */
#define REPEATS 3

struct packet_case {
	const char *name;
	const char *source;
	const char *packets;
	int instructions; /* for each repeat */
	struct ipt_tracing_options options;
};

static struct pt_fixture *check_program(const struct packet_case *row, struct program *program)
{
	struct ipt_tracing_options options = row->options;
	struct pt_fixture *pt;

	options.per_thread = options.ipt.no_tsc = true;
	pt = pt_fixture_start(program, &options);
	pt->vet->label = row->name;
	for (int i = 0; i < REPEATS; i++) {
		ipt_packets(pt->tracing->ipt, PSB PSBEND "99 01");
		ipt_packets(pt->tracing->ipt, row->packets);
	}
	ipt_packets(pt->tracing->ipt, PSB PSBEND);
	pt_check(pt);
	return pt;
}

static struct pt_fixture *check_case(const struct packet_case *row)
{
	return check_program(row, program_assemble(CPU_X86_64, PT_BASE, row->source));
}

X86_TEST(each_rule_contradicts_the_image)
{
	static const struct packet_case rows[] = {
		{ "a target at a conditional branch", BRANCHES_PROGRAM,
		  .packets = PGE(00) TIP(10) PGD },
		{ "atoms and no target at an indirect branch", BRANCHES_PROGRAM,
		  .packets = PGE(0a) TAKEN TAKEN TIP(00) },
		{ "an atom at a system call", BRANCHES_PROGRAM, .packets = PGE(10) TAKEN PGD },
		{ "a return that is not taken", CALLS_PROGRAM, .packets = PGE(00) NOT_TAKEN PGD },
		{ "a compressed return with compression off", CALLS_PROGRAM, PGE(00) TAKEN PGD,
		  .options.ipt.no_return_compression = true },
		{ "a compressed return with no call", CALLS_PROGRAM,
		  .packets = PSB FUP(0c) PSBEND TAKEN PGD },
		{ "an interrupt inside an instruction", BRANCHES_PROGRAM,
		  .packets = PGE(00) FUP(02) PGD },
		{ "an interrupt past a conditional branch", BRANCHES_PROGRAM,
		  .packets = PGE(00) FUP(0a) PGD },
		{ "a sync point off the path", BRANCHES_PROGRAM,
		  .packets = PGE(00) PSB FUP(0a) PSBEND },
		{ "tracing that ends at a conditional branch", BRANCHES_PROGRAM,
		  .packets = PGE(00) PGD },
		{ "a filter left for neither successor", BRANCHES_PROGRAM, PGE(00) PGD_TO(0e),
		  .options.filter = "filter main" },
		{ "an undefined opcode", "main: add; ud2; je main",
		  .packets = PGE(00) TAKEN FUP(00) PGD },
		{ "an endless loop", "main: jmp .back; .back: add; jmp main",
		  .packets = PGE(00) TAKEN PGD },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(pt_fixture) pt = check_case(&rows[i]);

		assert_only(pt->vet, "wrong-image", PV_ERROR, REPEATS);
	}
}

X86_TEST(healthy_packets_and_errata_contradict_nothing)
{
	static const struct packet_case rows[] = {
		{ "both ways of a branch", BRANCHES_PROGRAM, PGE(00) NOT_TAKEN TIP(00) TAKEN PGD,
		  .instructions = 7 },
		{ "a deferred target", BRANCHES_PROGRAM, PGE(00) "0a" TIP(00) PGD,
		  .instructions = 7 },
		{ "two deferred targets", BRANCHES_PROGRAM, PGE(00) "12" TIP(00) TIP(00) PGD,
		  .instructions = 11 },
		{ "a long TNT", BRANCHES_PROGRAM, PGE(00) "02 a3 03 00 00 00 00 00" PGD,
		  .instructions = 3 },
		{ "a compressed return", CALLS_PROGRAM, PGE(00) TAKEN PGD, .instructions = 4 },
		{ "a return to anywhere", CALLS_PROGRAM, PGE(00) TIP(07) TAKEN PGD,
		  .instructions = 8 },
		{ "a call to the next instruction",
		  "main: call leaf; syscall; leaf: call .next; .next: ret", PGE(00) TAKEN PGD,
		  .instructions = 4 },
		{ "a return after an interrupt", CALLS_PROGRAM,
		  PGE(00) FUP(10) PGD PGE(10) TAKEN PGD, .instructions = 4 },
		{ "an interrupt in an endless loop", "main: add; jmp main", PGE(04) FUP(00) PGD,
		  .instructions = 1 },
		{ "a fault at an undefined opcode", "main: add; ud2", PGE(00) FUP(04) PGD,
		  .instructions = 1 },
		{ "a filter left by a conditional branch",
		  BRANCHES_PROGRAM,
		  PGE(00) PGD_TO(10),
		  2,
		  { .filter = "filter main" } },
		{ "a filter left by a call",
		  CALLS_PROGRAM,
		  PGE(00) PGD_TO(0c) PGE(05) PGD,
		  2,
		  { .filter = "filter main" } },
		{ "SKL014: no target for that",
		  CALLS_PROGRAM,
		  PGE(00) PGD PGE(05) PGD,
		  2,
		  { .filter = "filter main" } },
		{ "a transaction", BRANCHES_PROGRAM,
		  PGE(0a) "99 21" FUP(0a) TIP(00) "99 20" FUP(00) TAKEN PGD, .instructions = 5 },
		{ "an abort", BRANCHES_PROGRAM, PGE(00) "99 22" FUP(04) TIP(10) PGD,
		  .instructions = 2 },
		{ "BDM64: a wrong target before an abort", BRANCHES_PROGRAM,
		  PGE(0a) TIP(00) "99 22" FUP(10) TIP(10) PGD, .instructions = 3 },
		{ "PTWRITE and its FUP", BRANCHES_PROGRAM,
		  PGE(0a) "02 92 01 02 03 04" FUP(0a) TIP(10) PGD, .instructions = 3 },
		{ "power events", BRANCHES_PROGRAM,
		  PGE(0a) "02 c2 01 00 00 00 01 00 00 00 02 22 00 10 02 e2" FUP(
			  0e) "02 a2 11 01 00 00 00" TIP(10) PGD,
		  .instructions = 3 },
		{ "a block of PEBS items", BRANCHES_PROGRAM,
		  PGE(00) "02 63 81 0c 05 05 05 05 02 b3" FUP(00) TAKEN PGD, .instructions = 3 },
		{ "an event with a FUP of its own", BRANCHES_PROGRAM,
		  PGE(00) "02 13 82 00" FUP(04) TAKEN PGD, .instructions = 3 },
		{ "an event that is an interrupt", BRANCHES_PROGRAM,
		  PGE(00) "02 13 81 20" FUP(04) TIP(10) PGD, .instructions = 2 },
		{ "BDM70: a FUP before tracing starts", BRANCHES_PROGRAM,
		  PSB FUP(00) PSBEND PGE(10) PGD, .instructions = 1 },
		{ "an overflow", BRANCHES_PROGRAM, PGE(00) TAKEN OVF FUP(0a) TIP(10) PGD,
		  .instructions = 5 },
		{ "a deferred target lost to an overflow", BRANCHES_PROGRAM,
		  PGE(00) "0a" OVF FUP(10) PGD, .instructions = 3 },
		{ "SKD007: an overflow in a CYC",
		  BRANCHES_PROGRAM,
		  PGE(00) "07" OVF FUP(10) PGD,
		  1,
		  { .ipt.cycle_counts = true } },
		{ "Apollo Lake: a FUP with the address after a system call", BRANCHES_PROGRAM,
		  PGE(10) FUP(12) PGD, .instructions = 1 },
		{ "long padding", BRANCHES_PROGRAM, PGE(0a) PADS PADS PADS TIP(10) PGD,
		  .instructions = 3 },
		{ "SKD010: no FUP after it", BRANCHES_PROGRAM, PGE(00) OVF TAKEN TIP(10) PGD,
		  .instructions = 1 },
		{ "SKD010, then an interrupt", BRANCHES_PROGRAM, PGE(00) OVF FUP(00) TIP(10) PGD,
		  .instructions = 1 },
		{ "APL11: TIP.PGD after it", BRANCHES_PROGRAM, PGE(00) OVF PGD PGE(10) PGD,
		  .instructions = 1 },
		{ "APL12: a stray FUP after it", BRANCHES_PROGRAM, OVF FUP(00) PGE(10) PGD,
		  .instructions = 1 },
		{ "SKZ84: a stray byte after TMA", BRANCHES_PROGRAM,
		  PSB "02 73 11 22 00 33 00 2d" CBR PSBEND PGE(10) PGD, .instructions = 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(pt_fixture) pt = check_case(&rows[i]);

		assert_silent(pt->vet, "wrong-image");
		assert_silent(pt->vet, "malformed-file");
		expect(pt->vet,
		       pt->vet->result->instructions == (uint64_t)rows[i].instructions * REPEATS);
	}
}

/* The call at 00 goes where a static link puts a weak function that nothing defines. */
static struct pt_fixture *check_null_call(const struct packet_case *row)
{
	struct program *program = program_assemble(CPU_X86_64, PT_BASE, CALLS_PROGRAM);

	store_u32(program->code->data + 1, (uint32_t) - (PT_BASE + 5), false);
	return check_program(row, program);
}

X86_TEST(trace_that_goes_on_after_a_call_to_address_0_contradicts_the_image)
{
	static const struct packet_case rows[] = {
		{ "an atom", .packets = PGE(00) TAKEN PGD },
		{ "a target", .packets = PGE(00) TIP(05) PGD },
		{ "an interrupt elsewhere", .packets = PGE(00) FUP(05) PGD },
		{ "a system call", .packets = PGE(00) PGD },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(pt_fixture) pt = check_null_call(&rows[i]);

		assert_only(pt->vet, "wrong-image", PV_ERROR, REPEATS);
	}
}

X86_TEST(a_program_may_really_call_address_0_and_fault_there)
{
	static const struct packet_case rows[] = {
		{ "the fault", .packets = PGE(00) "5d 00 00 00 00 " PGD },
		{ "a filter left by the call", .packets = PGE(00) "41 00 00 00 00 ",
		  .options.filter = "filter main" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(pt_fixture) pt = check_null_call(&rows[i]);

		assert_silent(pt->vet, "wrong-image");
		expect(pt->vet, pt->vet->result->instructions == REPEATS);
	}
}

X86_TEST(a_contradiction_before_damage_is_charged_to_the_damage)
{
	static const struct packet_case rows[] = {
		{ "an unknown opcode", BRANCHES_PROGRAM, .packets = PGE(00) TIP(10) "05" },
		{ "an unknown compression", BRANCHES_PROGRAM,
		  .packets = PGE(00) TIP(10) "ad 00 00" },
		{ "atoms while tracing is off", BRANCHES_PROGRAM,
		  .packets = PGE(00) TIP(10) PGD TAKEN },
		{ "a PSB with no PSBEND", BRANCHES_PROGRAM, .packets = PGE(00) TIP(10) PSB TAKEN },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(pt_fixture) pt = check_case(&rows[i]);

		assert_only(pt->vet, "malformed-file", PV_WARNING, REPEATS);
		assert_silent(pt->vet, "wrong-image");
	}
}

X86_TEST(what_is_not_modelled_is_a_skip_that_says_so)
{
	static const struct packet_case rows[] = {
		{ "virtual machine", BRANCHES_PROGRAM,
		  .packets = "02 43 01 10 00 00 00 00" PGE(00) TIP(10) PGD },
		{ "32-bit", BRANCHES_PROGRAM, .packets = "99 02" PGE(00) TIP(10) PGD },
		{ "branch=0", BRANCHES_PROGRAM, CBR, .options.flipped_config = 1 << 13 },
		{ "notnt", BRANCHES_PROGRAM, PGE(00) TIP(10) PGD,
		  .options.flipped_config = UINT64_C(1) << 55 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(pt_fixture) pt = check_case(&rows[i]);

		assert_sound(pt->vet);
		assert_outcome(pt->vet, "wrong-image", OUTCOME_SKIPPED);
		expect(pt->vet, strstr(pt->vet->result->undecoded_trace ?: "", rows[i].name));
	}
}
