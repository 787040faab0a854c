/*
 * The input is a byte that picks the machine and the kind of table, then the table. The program's
 * code and a recording of its stacks are sound, so a finding about the binary would be false.
 */
#include "builder/framed.h"
#include "fuzz/fuzz.h"
#include "unwind/frame_tables.h"

enum setup {
	SETUP_A64 = 1 << 0,
	SETUP_WHOLE_FILE = 1 << 1, /* the bytes are an ELF file, for its other tables */
	SETUP_GO = 1 << 2,
};

#define DUMP_BYTES 128

static void seed(uint8_t setup, const struct blob *contents)
{
	AUTO(blob) bytes = blob_new(false);

	blob_u8(bytes, setup);
	blob_bytes(bytes, contents->data, contents->size);
	fuzz_seed(bytes->data, bytes->size);
}

void fuzz_write_seeds(void)
{
	AUTO(blob) go_table = framed_go_table(false);

	for (uint8_t setup = 0; setup <= (uint8_t)SETUP_A64; setup++) {
		AUTO(framed) app = framed_new(setup ? CPU_A64 : CPU_X86_64, "/app", 0);
		AUTO(blob) file = objfile_build(&app->file);

		seed(setup, app->eh_frame);
		seed(setup | SETUP_WHOLE_FILE, file);
	}
	seed(SETUP_GO, go_table);
}

static void add_stacks(struct rec *rec, const struct framed *app)
{
	const bool a64 = app->program->family == CPU_A64;
	uint64_t registers[UNWIND_REGISTERS];
	uint64_t words[DUMP_BYTES / 8];

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = GUINT64_TO_LE(i % 2 ? framed_return(app, "framed", 1)
					       : 0x7000 + 8 * i + 16);
	for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
		registers[i] = 0x7000;

	for (unsigned i = 0; i < app->program->instructions->len; i++) {
		const uint64_t ip = registers[a64 ? A64_PC : 8] =
			program_at(app->program, i)->address;

		rec->tid = i % 2 ? REC_PID + 1 : 0;
		rec->event = 0;
		rec_sample(rec, .ip = ip,
			   FRAMES(PERF_CONTEXT_USER, ip, framed_return(app, "framed", 1),
				  framed_return(app, i % 3 ? "main" : "reuser", 0)));
		rec->event = 1;
		rec_sample(rec, .ip = ip, .user_registers = registers, .user_stack = words,
			   .user_stack_used = DUMP_BYTES);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;

	const bool a64 = data[0] & SETUP_A64;
	AUTO(framed) app = framed_new(a64 ? CPU_A64 : CPU_X86_64, "/app", 0);
	AUTO(rec) rec = rec_new(.arch = a64 ? "aarch64" : "x86_64");
	AUTO(blob) input = blob_new(false);

	blob_bytes(input, data + 1, size - 1);
	if (data[0] & SETUP_GO)
		app->file.go_table = input;
	else
		app->file.eh_frame = input;

	AUTO(blob) file = objfile_build(&app->file);

	rec_event(rec, .with = PERF_SAMPLE_CALLCHAIN);
	rec_event(rec,
		  .with = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		  .user_registers = a64 ? (UINT64_C(1) << UNWIND_REGISTERS) - 1 : 0xff0fff,
		  .user_stack_size = DUMP_BYTES);
	rec_map(rec, &app->file);
	add_stacks(rec, app);
	fuzz_examine_with(rec_finish(rec), "/app", data[0] & SETUP_WHOLE_FILE ? input : file,
			  data[0] & SETUP_WHOLE_FILE ? NULL : "wrong-image");
	return 0;
}
