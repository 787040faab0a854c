/* many images|forks COUNT OUT: recordings whose cost must grow in step with COUNT. */
#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>

#include "builder/execution.h"
#include "builder/objfile.h"

#define SPACING_BYTES 0x10000
#define FIRST_PID 1000

static void add_to_tarball(struct archive *tarball, const struct objfile *file)
{
	AUTO(blob) elf = objfile_build(file);
	struct archive_entry *entry = archive_entry_new();

	archive_entry_set_pathname(entry, file->path + 1);
	archive_entry_set_mode(entry, AE_IFREG | 0644);
	archive_entry_set_size(entry, (la_int64_t)elf->size);
	if (archive_write_header(tarball, entry) != ARCHIVE_OK ||
	    archive_write_data(tarball, elf->data, elf->size) < 0)
		g_error("cannot write the tarball: %s", archive_error_string(tarball));
	archive_entry_free(entry);
}

/* As perf inject --jit leaves it: one small image for each method, all in the archive. */
static void write_images(struct rec *rec, const struct program *program, unsigned count,
			 const char *out)
{
	g_autofree char *name = g_strconcat(out, ".tar.zst", NULL);
	struct archive *tarball = archive_write_new();

	archive_write_set_format_gnutar(tarball);
	archive_write_add_filter_zstd(tarball);
	archive_write_open_filename(tarball, name);
	for (unsigned i = 0; i < count; i++) {
		g_autofree char *path = g_strdup_printf("/opt/demo/method-%u.so", i);
		struct objfile file = { .program = program,
					.path = path,
					.kind = OBJFILE_PIE,
					.slide = (uint64_t)i * SPACING_BYTES };

		g_snprintf(file.build_id, sizeof(file.build_id), "%08x%032x", i, 1U);
		add_to_tarball(tarball, &file);
		rec_map(rec, &file);
		rec_sample(rec, .ip = program->base + file.slide);
	}
	archive_write_free(tarball);
}

/* Each process maps something, forks the next, and runs code that the first one mapped. */
static void write_forks(struct rec *rec, const struct program *program, unsigned count)
{
	const struct objfile file = OBJFILE(program, .path = "/opt/demo/server");

	rec->pid = FIRST_PID;
	rec_map(rec, &file);
	for (unsigned i = 1; i <= count; i++) {
		rec_mmap(rec, .path = "/opt/demo/plugin.so",
			 .start = 0x10000000 + (uint64_t)i * SPACING_BYTES, .size = 0x1000);
		rec_fork(rec, FIRST_PID + i, FIRST_PID + i);
		rec->pid = FIRST_PID + i;
		rec_sample(rec, .ip = program->base);
	}
}

int main(int argc, char **argv)
{
	if (argc != 4)
		g_error("usage: many images|forks COUNT OUT");

	const unsigned count = (unsigned)strtoul(argv[2], NULL, 10);
	AUTO(program) program = program_generate(.functions = 2);
	AUTO(rec) rec = rec_new(.path = argv[3]);

	if (g_str_equal(argv[1], "images"))
		write_images(rec, program, count, argv[3]);
	else
		write_forks(rec, program, count);
	rec_finish(rec);
	return EXIT_SUCCESS;
}
