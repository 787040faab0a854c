/*
 * stacks_against_qemu SOCKET PROGRAM ROOT STEPS: steps the static AArch64 PROGRAM through the gdb
 * stub of the qemu-aarch64 that listens on SOCKET. Its calls and returns give the true stack, and
 * its registers and memory give what the kernel would have recorded.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "bench/stack_score.h"
#include "binary/symbols.h"
#include "builder/rec.h"
#include "unwind/file_code.h"
#include "unwind/rule.h"

#define STEPS_PER_SAMPLE 37
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#define READ_BYTES 1024
#define DUMP_BYTES 4096
#define SMALL_DUMP_BYTES 256

struct call {
	uint64_t return_address;
	bool spilled; /* the callee has stored the link register, and not loaded it again */
};

struct guest {
	FILE *from_stub;
	int socket_fd;
	struct elf_file *file;
	uint64_t registers[UNWIND_REGISTERS];
	struct call calls[MOST_FRAMES]; /* made since main was entered */
	size_t depth;
};

struct trial {
	const char *title;
	uint32_t dump_bytes; /* 0: frame pointers */
	struct rec *rec;
	GHashTable *truths;
};

/* The reply is valid until the next request. */
static const char *ask(const struct guest *guest, const char *request)
{
	static char reply[2 * READ_BYTES + 1];
	unsigned sum = 0;

	for (const char *at = request; *at; at++)
		sum += (unsigned char)*at;
	dprintf(guest->socket_fd, "+$%s#%02x", request, sum & 0xff);
	while (fgetc(guest->from_stub) != '$')
		if (feof(guest->from_stub))
			errx(1, "QEMU has gone");
	if (fscanf(guest->from_stub, "%2048[^#]#%*2c", reply) != 1)
		errx(1, "QEMU does not answer %s", request);
	return reply;
}

static bool decode_hex(const char *hex, uint8_t *ret_bytes, size_t size)
{
	if (strlen(hex) < 2 * size)
		return false;
	for (size_t i = 0; i < size; i++)
		ret_bytes[i] = (uint8_t)(g_ascii_xdigit_value(hex[2 * i]) * 16 +
					 g_ascii_xdigit_value(hex[2 * i + 1]));
	return true;
}

static bool read_memory(const struct guest *guest, uint64_t address, void *ret, size_t size)
{
	char request[64];

	snprintf(request, sizeof(request), "m%" PRIx64 ",%zx", address, size);
	return decode_hex(ask(guest, request), ret, size);
}

static void read_registers(struct guest *guest)
{
	if (!decode_hex(ask(guest, "g"), (uint8_t *)guest->registers, sizeof(guest->registers)))
		errx(1, "QEMU gives no registers");
}

/* Whether it is STP, LDP, STR or LDR of x30. Bit 22 tells a load. */
static bool moves_link_register(uint32_t opcode)
{
	const bool pair = (opcode & 0xfe000000) == 0xa8000000;

	return (pair || (opcode & 0xfe800000) == 0xf8000000) &&
	       ((opcode & 31) == A64_LR || (pair && (opcode >> 10 & 31) == A64_LR));
}

/* False once main has returned or the program has ended. */
static bool step(struct guest *guest)
{
	const uint64_t pc = guest->registers[A64_PC];
	struct cursor code = file_code_at(guest->file, pc);
	const uint32_t opcode = cursor_u32(&code);
	const struct instruction instruction = a64_instruction(opcode);

	if (ask(guest, "s")[0] != 'T' || (instruction.returns && guest->depth == 0) ||
	    guest->depth == MOST_FRAMES)
		return false;

	read_registers(guest);
	if (instruction.call)
		guest->calls[guest->depth++] = (struct call){ pc + 4, false };
	else if (instruction.returns)
		guest->depth--;
	else if (guest->depth && moves_link_register(opcode) && (opcode >> 5 & 31) == A64_SP)
		guest->calls[guest->depth - 1].spilled = !(opcode >> 22 & 1);
	return true;
}

static struct true_stack true_stack_of(const struct guest *guest)
{
	struct true_stack stack = { .count = guest->depth + 1 };

	for (size_t i = 0; i < stack.count; i++) {
		const uint64_t address = i ? guest->calls[guest->depth - i].return_address - 1
					   : guest->registers[A64_PC];
		const struct symbol *symbol = symbol_at(guest->file, address);

		stack.frames[i] = (struct true_frame){ address, symbol ? symbol->start : 0 };
	}
	return stack;
}

static void sample_chain(const struct guest *guest, const struct trial *trial)
{
	/* perf takes the caller from the link register while that has not been stored. */
	const size_t wanted =
		guest->depth - (guest->depth && !guest->calls[guest->depth - 1].spilled);
	uint64_t chain[MOST_FRAMES + 1] = { PERF_CONTEXT_USER, guest->registers[A64_PC] };
	struct stack_truth truth = { .rooted = wanted == 0,

				     .stack = true_stack_of(guest) };
	uint64_t record[2] = { guest->registers[A64_FP] };
	size_t count = 2;

	for (uint64_t at = 0; count <= MOST_FRAMES && record[0] > at && record[0] % 8 == 0;) {
		at = record[0];
		if (!read_memory(guest, at, record, sizeof(record)))
			break;
		chain[count++] = record[1] & ADDRESS_MASK;
		truth.rooted |= chain[count - 1] == guest->calls[0].return_address;
	}
	/* It cannot name that caller while the register is signed. */
	truth.whole = wanted == guest->depth || guest->registers[A64_LR] <= ADDRESS_MASK;
	for (size_t i = 0; i < wanted; i++)
		truth.whole &= 2 + i < count &&
			       chain[2 + i] == guest->calls[wanted - 1 - i].return_address;

	stack_truths_add(trial->truths, trial->rec->time, truth);
	rec_sample(trial->rec, .ip = chain[1], .frames = chain, .frame_count = count,
		   .user_registers = guest->registers);
}

/* A dump is whole if it holds every return address that has left the link register. */
static void sample_dump(const struct guest *guest, const struct trial *trial, const uint64_t *words,
			size_t copied_bytes)
{
	const size_t size = MIN(copied_bytes, trial->dump_bytes);
	size_t left = guest->depth - (guest->depth && !guest->calls[guest->depth - 1].spilled);

	for (size_t i = 0; left && i < size / 8; i++)
		left -= (words[i] & ADDRESS_MASK) == guest->calls[left - 1].return_address;

	stack_truths_add(trial->truths, trial->rec->time,
			 (struct stack_truth){ !left, !left, true_stack_of(guest) });
	rec_sample(trial->rec, .ip = guest->registers[A64_PC], .user_registers = guest->registers,
		   .user_stack = words, .user_stack_used = size);
}

static void sample(const struct guest *guest, const struct trial *trials, size_t count)
{
	uint64_t words[DUMP_BYTES / 8];
	size_t copied = 0;

	for (size_t size = READ_BYTES; size >= 8; size /= 2)
		while (copied + size <= DUMP_BYTES &&
		       read_memory(guest, guest->registers[A64_SP] + copied, words + copied / 8,
				   size))
			copied += size;
	for (size_t i = 0; i < count; i++) {
		if (trials[i].dump_bytes)
			sample_dump(guest, &trials[i], words, copied);
		else
			sample_chain(guest, &trials[i]);
	}
}

static void run_to_main(struct guest *guest, const char *socket_path, const char *program)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	AUTO_FD fd = open(program, O_RDONLY | O_CLOEXEC);
	g_autofree char *breakpoint = NULL;
	struct extent extent;
	uint64_t main;

	if (extent_of_file(fd, &extent) < 0 || elf_file_open(&extent, &guest->file) < 0 ||
	    !symbol_address(guest->file, "main", &main))
		errx(1, "%s has no main", program);

	g_strlcpy(address.sun_path, socket_path, sizeof(address.sun_path));
	guest->socket_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (guest->socket_fd < 0 ||
	    connect(guest->socket_fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		err(1, "%s", socket_path);
	guest->from_stub = fdopen(guest->socket_fd, "r");

	breakpoint = g_strdup_printf("Z0,%" PRIx64 ",4", main);
	ask(guest, breakpoint);
	ask(guest, "c");
	breakpoint[0] = 'z';
	ask(guest, breakpoint);
	read_registers(guest);
}

static void start_recording(struct trial *trial, const struct guest *guest, const char *program)
{
	const struct code_range *code = &g_array_index(guest->file->code, struct code_range, 0);

	trial->truths = stack_truths_new();
	trial->rec = rec_new(.arch = "aarch64");
	rec_event(trial->rec,
		  .with = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			  (trial->dump_bytes ? PERF_SAMPLE_STACK_USER : 0),
		  .user_registers = trial->dump_bytes ? (UINT64_C(1) << UNWIND_REGISTERS) - 1
						      : UINT64_C(1) << A64_LR,
		  .user_stack_size = trial->dump_bytes);
	rec_mmap(trial->rec, .path = program, .start = code->link_address, .size = code->size,
		 .file_offset = code->file_offset);
}

int main(int argc, char **argv)
{
	struct trial trials[] = { { .title = "frame pointers" },
				  { .title = "stack dumps", .dump_bytes = DUMP_BYTES },
				  { .title = "dumps of 256 bytes",
				    .dump_bytes = SMALL_DUMP_BYTES } };
	struct guest guest = { .depth = 0 };
	bool agrees = true;

	if (argc != 5)
		errx(2, "usage: stacks_against_qemu SOCKET PROGRAM ROOT STEPS");

	run_to_main(&guest, argv[1], argv[2]);
	for (size_t i = 0; i < G_N_ELEMENTS(trials); i++)
		start_recording(&trials[i], &guest, argv[2]);
	for (uint64_t left = g_ascii_strtoull(argv[4], NULL, 10); left > 0 && step(&guest); left--)
		if (left % STEPS_PER_SAMPLE == 0)
			sample(&guest, trials, G_N_ELEMENTS(trials));
	for (size_t i = 0; i < G_N_ELEMENTS(trials); i++)
		agrees &= stack_score(trials[i].title, rec_finish(trials[i].rec), argv[3],
				      trials[i].truths);
	return !agrees;
}
