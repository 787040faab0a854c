#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "support/stacks.h"
#include "unwind/thread_starts.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define X86_CALL 0xe8
#define X86_INT3 0xcc

struct binary {
	struct image image;
	struct elf_file *file;
	struct frame_tables tables;
	struct thread_starts *starts;
	const struct framed *app;
};

static void binary_open(struct binary *binary, const struct framed *app)
{
	if (!x86_supported)
		skip();

	AUTO(blob) bytes = objfile_build(&app->file);
	const int fd = memfd_create("app", 0);

	*binary = (struct binary){ .app = app, .image.view.path = VET_APP };
	require(write_fully_at(fd, 0, bytes->data, bytes->size) == 0);
	require(elf_file_open_fd(fd, &binary->file) == 0);
	close(fd);
	frame_tables_init(&binary->tables, NULL, &binary->image, binary->file);
	binary->starts = thread_starts_new(&binary->tables);
}

static void binary_close(struct binary *binary)
{
	thread_starts_free(binary->starts);
	frame_tables_done(&binary->tables);
	elf_file_free(binary->file);
}

static enum thread_start_answer ask(const struct binary *binary, const char *function)
{
	return thread_starts_ask(binary->starts, framed_return(binary->app, function, 0), true);
}

static void append_call(struct framed *app, size_t gap_bytes, const char *function)
{
	struct blob *code = app->program->code;

	blob_fill(code, X86_INT3, gap_bytes);
	blob_u8(code, X86_CALL);
	blob_u32(code, (uint32_t)(program_address(app->program, function) - FRAMED_BASE -
				  code->size - 4));
	blob_u8(code, X86_INT3);
}

/* The shifts take each byte of main's calls over the edge of a block. */
TEST(a_call_is_found_wherever_it_lies_in_a_large_binary)
{
	for (size_t before_edge = 0; before_edge < 44; before_edge++) {
		AUTO(framed) app = framed_new(CPU_X86_64, VET_APP, 2 * MIB - 0x100 - before_edge);
		struct binary binary;

		binary_open(&binary, app);
		assert_int_equal(ask(&binary, "worker"), THREAD_START_YES);
		assert_int_equal(ask(&binary, "frameless"), THREAD_START_NO);
		assert_int_equal(ask(&binary, "callback"), THREAD_START_MAYBE);
		binary_close(&binary);
	}
}

TEST(a_small_binary_is_searched_whole_and_a_large_one_near_the_function)
{
	static const struct {
		size_t shift;
		size_t caller_distance;
		enum thread_start_answer answer;
	} rows[] = {
		{ 0, 1900 * KIB, THREAD_START_NO },
		{ 3 * MIB, 900 * KIB, THREAD_START_NO },
		{ 3 * MIB, 1900 * KIB, THREAD_START_MAYBE },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(framed) app = framed_new(CPU_X86_64, VET_APP, rows[i].shift);
		struct binary binary;

		append_call(app, rows[i].caller_distance, "callback");
		binary_open(&binary, app);
		assert_int_equal(ask(&binary, "callback"), rows[i].answer);
		binary_close(&binary);
	}
}

static size_t resident_file_kib(void)
{
	g_autofree char *status = NULL;

	require(g_file_get_contents("/proc/self/status", &status, NULL, NULL));
	return strtoul(strstr(status, "RssShmem:") + strlen("RssShmem:"), NULL, 10);
}

TEST(only_nearby_code_becomes_resident_and_it_can_be_released)
{
	AUTO(framed) app = framed_new(CPU_X86_64, VET_APP, 16 * MIB);
	struct binary binary;
	size_t searched;

	binary_open(&binary, app);
	const size_t opened = resident_file_kib();

	assert_int_equal(ask(&binary, "callback"), THREAD_START_MAYBE);
	searched = resident_file_kib();
	assert_true(searched < opened + 4 * KIB);
	extent_release_pages(binary.file->bytes, binary.file->size);
	assert_true(resident_file_kib() + 512 < searched);
	assert_int_equal(ask(&binary, "worker"), THREAD_START_YES);
	binary_close(&binary);
}
