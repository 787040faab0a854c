#include <string.h>

#include "support/vet.h"

#define SLIDE UINT64_C(0x2a00000)
#define KEY (VET_KERNEL_BASE + 4)
#define NOP_BYTES "1f 20 03 d5"
#define JUMP_BYTES "03 00 00 14"

/* A static key that was switched on after the kernel was linked with a NOP there. */
static const char source[] =
	"main: add; b .on; .off: cmp; br main; .on: bl leaf; b.ne .off; bl leaf; b main;"
	"leaf: ldr; ret";

static struct vet *kernel_new(uint64_t slide)
{
	struct vet *vet = vet_new();

	vet_program(vet, program_assemble(CPU_A64, VET_KERNEL_BASE, source));
	vet->file.kind = OBJFILE_VMLINUX;
	vet->file.slide = vet->run.slide = slide;
	vet_trace(vet, .kernel = true);
	vet_allow(vet, "kernel-trace-without-kcore");
	return vet;
}

static void run_with_vmlinux(struct vet *vet)
{
	etm_run(vet->etm, &vet->run, 2000);
	vet_supply_vmlinux(vet, &vet->file);
	vet_run(vet);
}

static void supply_as_kcore(struct vet *vet)
{
	vet_supply_kcore(vet, &vet->file, "ffff80000aa00000 T _text\nffff80000aa00000 T main\n");
}

TEST(vmlinux_is_moved_to_where_the_kernel_ran)
{
	AUTO(vet) vet = kernel_new(SLIDE);

	run_with_vmlinux(vet);
	assert_verified(vet);
	expect(vet, vet->result->instructions > 2000);
}

TEST(a_vmlinux_of_another_build_is_an_error)
{
	AUTO(vet) vet = kernel_new(SLIDE);

	memset(vet->file.build_id, '7', 40);
	run_with_vmlinux(vet);
	assert_string_equal(assert_only(vet, "wrong-image", PV_ERROR, ANY_COUNT)->cause,
			    "build-id");
}

TEST(a_kernel_that_patched_itself_contradicts_vmlinux_and_the_remedy_is_kcore)
{
	AUTO(vet) vet = kernel_new(SLIDE);

	program_patch(vet->program, KEY, "nop", 0);
	run_with_vmlinux(vet);

	const struct finding *finding = assert_finding(vet, "wrong-image", PV_ERROR, ANY_COUNT);

	assert_string_equal(finding->cause, "flow");
	assert_string_equal(finding->examples[0].symbol, "main");
	assert_non_null(strstr(finding->remedy, "--kcore"));
}

TEST(kcore_comes_before_vmlinux)
{
	AUTO(vet) vet = kernel_new(SLIDE);

	supply_as_kcore(vet);
	program_patch(vet->program, KEY, "nop", 0);
	run_with_vmlinux(vet);
	assert_verified(vet);
}

TEST(kallsyms_names_the_functions_in_kcore)
{
	AUTO(vet) vet = kernel_new(0);

	program_patch(vet->program, KEY, "nop", 0);
	vet_supply_kcore(vet, &vet->file,
			 "ffff800007fff000 T earlier\nffff800008000000 t "
			 "schedule\nffff800008001000 T later\n");
	etm_run(vet->etm, &vet->run, 2000);
	vet_run(vet);
	assert_string_equal(
		assert_finding(vet, "wrong-image", PV_ERROR, ANY_COUNT)->examples[0].symbol,
		"schedule");
	assert_remedy_lacks(vet, "wrong-image", "flow", "--kcore");
}

/*
 * Trace is dated only by the ends of the tracer's runs, so a patch is known to be in force only
 * for a run that follows another one.
 */
static void end_a_run(struct vet *vet)
{
	etm_run(vet->etm, &vet->run, 1);
	tracing_flush(vet->tracing);
}

static uint64_t instructions_with_the_true_image(void)
{
	AUTO(vet) vet = kernel_new(SLIDE);

	end_a_run(vet);
	run_with_vmlinux(vet);
	return vet->result->instructions;
}

TEST(trace_is_followed_through_a_patch_that_the_recording_announces)
{
	AUTO(vet) vet = kernel_new(SLIDE);

	rec_text_poke(vet->rec, KEY + SLIDE, NOP_BYTES, JUMP_BYTES);
	end_a_run(vet);
	program_patch(vet->program, KEY, "nop", 0);
	run_with_vmlinux(vet);
	assert_verified(vet);
	/* Only the step before the patch was known to be in force is lost. */
	assert_in_range(instructions_with_the_true_image() - vet->result->instructions, 0, 2);
}

TEST(an_announced_patch_replaces_what_the_file_has)
{
	AUTO(vet) vet = kernel_new(SLIDE);

	rec_text_poke(vet->rec, KEY + SLIDE, JUMP_BYTES, NOP_BYTES);
	end_a_run(vet);
	run_with_vmlinux(vet);
	assert_string_equal(assert_finding(vet, "wrong-image", PV_ERROR, ANY_COUNT)->cause, "flow");
}

TEST(trace_from_before_a_patch_is_held_to_the_bytes_that_it_replaced)
{
	AUTO(vet) vet = kernel_new(SLIDE);

	end_a_run(vet);
	etm_run(vet->etm, &vet->run, 2000);
	tracing_flush(vet->tracing);
	rec_text_poke(vet->rec, KEY + SLIDE, JUMP_BYTES, NOP_BYTES);
	program_patch(vet->program, KEY, "nop", 0);
	supply_as_kcore(vet);
	vet_run(vet);
	assert_verified(vet);
	assert_int_equal(vet->result->instructions, instructions_with_the_true_image());
}

TEST(code_that_was_patched_during_a_run_is_not_judged)
{
	AUTO(vet) vet = kernel_new(SLIDE);

	rec_text_poke(vet->rec, KEY + SLIDE, JUMP_BYTES, NOP_BYTES);
	run_with_vmlinux(vet);
	assert_silent(vet, "wrong-image");
	expect(vet, vet->result->instructions < instructions_with_the_true_image());
}

static struct vet *module_new(void)
{
	struct vet *vet = vet_new();

	vet_program(vet, program_generate(.base = VET_KERNEL_BASE - 0x1000000));
	vet->file.kind = OBJFILE_MODULE;
	vet->file.path = "/lib/modules/6.12.0/kernel/fs/demo.ko";
	vet_trace(vet, .kernel = true);
	etm_run(vet->etm, &vet->run, 2000);
	vet_allow(vet, "kernel-trace-without-kcore");
	vet_allow(vet, "kernel-map-hidden");
	return vet;
}

TEST(calls_that_a_module_leaves_to_the_loader_are_no_contradiction)
{
	AUTO(vet) vet = module_new();

	vet_supply(vet);
	vet_run(vet);
	assert_sound(vet);
}

TEST(a_module_of_another_build_is_an_error)
{
	AUTO(vet) vet = module_new();

	memset(vet->file.build_id, '7', 40);
	vet_supply(vet);
	vet_run(vet);
	assert_string_equal(assert_only(vet, "wrong-image", PV_ERROR, ANY_COUNT)->cause,
			    "build-id");
}

TEST(kcore_holds_the_code_of_modules)
{
	AUTO(vet) vet = module_new();
	AUTO(program) kernel = program_assemble(CPU_A64, VET_KERNEL_BASE, source);
	const struct objfile core = OBJFILE(kernel, .more = &vet->file);

	vet_supply_kcore(vet, &core, "ffff800008000000 T _text\n");
	vet_run(vet);
	assert_verified(vet);
	expect(vet, vet->result->instructions > 2000);
}
