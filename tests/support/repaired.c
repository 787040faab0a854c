#include "support/repaired.h"

#include <string.h>
#include <sys/mman.h>

#include "repair/repair.h"

struct repaired *repaired_from_bytes(const struct blob *recording)
{
	AUTO_FD input = memfd_create("input", MFD_CLOEXEC);
	AUTO_FD scratch = memfd_create("scratch", MFD_CLOEXEC);
	AUTO_FD output = memfd_create("output", MFD_CLOEXEC);
	const struct repair_job job = {
		.files = { .data_fd = input,
			   .scratch_fd = scratch,
			   .kcore_fd = -1,
			   .kallsyms_fd = -1,
			   .archive_fd = -1 },
		.output_fds = &output,
	};
	struct repaired *repaired = g_new(struct repaired, 1);

	require(write(input, recording->data, recording->size) == (ssize_t)recording->size);
	repaired->log = repair_run(&job);
	repaired->bytes = blob_new(recording->big_endian);

	const off_t size = lseek(output, 0, SEEK_END);

	if (size > 0)
		blob_fill(repaired->bytes, 0, (size_t)size);
	require(pread(output, repaired->bytes->data, repaired->bytes->size, 0) == size);
	return repaired;
}

struct repaired *repaired_from(struct rec *rec)
{
	AUTO(blob) contents = rec_contents(rec);

	return repaired_from_bytes(contents);
}

void repaired_free(struct repaired *repaired)
{
	repair_log_free(repaired->log);
	blob_free(repaired->bytes);
	g_free(repaired);
}

uint64_t repaired_count(const struct repaired *repaired, const char *cause)
{
	for (size_t i = 0; i < repaired->log->note_count; i++)
		if (strcmp(repaired->log->notes[i].cause, cause) == 0)
			return repaired->log->notes[i].count;
	return 0;
}

void assert_repaired_to(const struct repaired *repaired, struct rec *expected)
{
	AUTO(blob) contents = rec_contents(expected);

	assert_string_equal(repaired->log->error ?: "", "");
	assert_int_equal(repaired->bytes->size, contents->size);
	assert_memory_equal(repaired->bytes->data, contents->data, contents->size);
}

void assert_refused(const struct repaired *repaired, const char *words)
{
	if (!repaired->log->error || !strstr(repaired->log->error, words))
		fail_msg("expected a refusal with '%s', and got: %s", words,
			 repaired->log->error ?: "none");
}
