#include "support/vet.h"

#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/mman.h>

static void free_options(void *options)
{
	g_hash_table_unref(options);
}

struct vet *vet_open(const struct rec_options *options)
{
	struct vet *vet = g_new0(struct vet, 1);

	vet->rec = rec_open(options);
	vet->folder = g_dir_make_tmp("perfvet-test.XXXXXX", NULL);
	require(vet->folder);
	vet->symfs = g_build_filename(vet->folder, "symfs", NULL);
	vet->second_symfs = g_build_filename(vet->folder, "second-symfs", NULL);
	vet->cache = g_build_filename(vet->folder, "cache", NULL);
	vet->host = g_build_filename(vet->folder, "host", NULL);
	vet->vmlinux = g_build_filename(vet->folder, "vmlinux", NULL);
	vet->options = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_options);
	vet->allowed = g_hash_table_new(g_str_hash, g_str_equal);
	vet->job.this_host = "collector";
	vet->job.files = (struct recording_files){
		.parts = vet->parts, .kcore_fd = -1, .kallsyms_fd = -1, .archive_fd = -1
	};
	return vet;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
			G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *walk)
{
	return remove(path);
}

void vet_free(struct vet *vet)
{
	if (!vet)
		return;
	nftw(vet->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	for (size_t i = 0; i < vet->job.files.part_count; i++)
		fd_close(&vet->parts[i].fd);
	fd_close(&vet->job.files.kcore_fd);
	fd_close(&vet->job.files.kallsyms_fd);
	fd_close(&vet->job.files.archive_fd);
	g_hash_table_unref(vet->options);
	g_hash_table_unref(vet->allowed);
	spy_free(vet->seen);
	result_free(vet->result);
	tracing_free(vet->tracing);
	program_free(vet->program);
	rec_free(vet->rec);
	g_free(vet->vmlinux);
	g_free(vet->host);
	g_free(vet->cache);
	g_free(vet->second_symfs);
	g_free(vet->symfs);
	g_free(vet->folder);
	g_free(vet);
}

void vet_program(struct vet *vet, struct program *program)
{
	vet->program = program;
	vet->file = OBJFILE(program, .path = VET_APP);
	vet->run = EXECUTION(program);
}

void vet_assemble(struct vet *vet, const char *source)
{
	vet_program(vet, program_assemble(CPU_A64, 0x401000, source));
}

void vet_start_trace(struct vet *vet, const struct tracing_options *options)
{
	if (!vet->program)
		vet_program(vet, program_generate());
	vet->tracing = tracing_start(vet->rec, options);
	vet->etm = vet->tracing->cpu[0];
	rec_exec(vet->rec, "app");
	rec_map(vet->rec, &vet->file);
}

static int memory_file(const void *bytes, size_t size)
{
	const int fd = memfd_create("test", MFD_CLOEXEC);

	require(fd >= 0 && pwrite(fd, bytes, size, 0) == (ssize_t)size);
	return fd;
}

void vet_supply(struct vet *vet)
{
	objfile_save(&vet->file, vet->symfs);
}

void vet_supply_vmlinux(struct vet *vet, const struct objfile *file)
{
	AUTO(blob) contents = objfile_build(file);

	blob_save(contents, vet->vmlinux, "");
}

void vet_supply_kcore(struct vet *vet, const struct objfile *file, const char *kallsyms)
{
	struct objfile core = *file;

	core.kind = OBJFILE_KCORE;

	AUTO(blob) contents = objfile_build(&core);

	vet->job.files.directory = true;
	vet->job.files.kcore_fd = memory_file(contents->data, contents->size);
	vet->job.files.kallsyms_fd = memory_file(kallsyms, strlen(kallsyms));
}

void vet_supply_archive(struct vet *vet, const struct blob *tarball)
{
	vet->job.files.archive_fd = memory_file(tarball->data, tarball->size);
}

void vet_add_part(struct vet *vet, struct rec *part)
{
	static const char *const names[VET_MAX_PARTS] = { "data.0", "data.1", "data.2", "data.3" };
	const size_t index = vet->job.files.part_count++;

	require(index < VET_MAX_PARTS);
	vet->job.files.directory = true;
	vet->parts[index] = (struct recording_part){ dup(rec_finish(part)), names[index] };
}

void vet_option(struct vet *vet, const char *check, const char *name, const char *value)
{
	if (!g_hash_table_contains(vet->options, check))
		g_hash_table_insert(vet->options, (char *)check,
				    g_hash_table_new(g_str_hash, g_str_equal));
	g_hash_table_insert(g_hash_table_lookup(vet->options, check), (char *)name, (char *)value);
}

static int open_image(void *context, size_t root, const char *path)
{
	const struct image_root *image_roots = context;
	g_autofree char *file = g_build_filename(image_roots[root].path, path, NULL);

	if (g_file_test(file, G_FILE_TEST_IS_DIR))
		return -EISDIR;

	const int fd = open(file, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static GArray *list_checks(const struct vet *vet)
{
	GArray *checks = g_array_new(false, false, sizeof(struct engine_check));
	const struct engine_check spy = { &spy_check, NULL };

	for (const struct pv_check *const *check = builtin_checks; *check; check++) {
		const struct engine_check enabled = { *check, g_hash_table_lookup(vet->options,
										  (*check)->id) };

		g_array_append_val(checks, enabled);
	}
	return g_array_append_val(checks, spy);
}

void vet_run_fd(struct vet *vet, int fd)
{
	const struct image_root possible[] = {
		{ IMAGE_ROOT_SYMFS, vet->symfs },     { IMAGE_ROOT_SYMFS, vet->second_symfs },
		{ IMAGE_ROOT_VMLINUX, vet->vmlinux }, { IMAGE_ROOT_BUILDID_DIR, vet->cache },
		{ IMAGE_ROOT_HOST, vet->host },
	};
	struct image_root image_roots[G_N_ELEMENTS(possible)];
	g_autoptr(GArray) checks = list_checks(vet);
	AUTO_FD scratch = memory_file("", 0);
	struct engine_job job = vet->job;

	job.image_roots = (struct image_roots){ .list = image_roots,
						.open = open_image,
						.context = image_roots };
	for (size_t i = 0; i < G_N_ELEMENTS(possible); i++)
		if (g_file_test(possible[i].path, G_FILE_TEST_EXISTS))
			image_roots[job.image_roots.count++] = possible[i];
	job.files.data_fd = fd;
	job.files.scratch_fd = scratch;
	job.checks = &g_array_index(checks, struct engine_check, 0);
	job.check_count = checks->len;

	result_free(vet->result);
	spy_free(vet->seen);
	vet->seen = spy_new();
	vet->result = engine_run(&job);
}

void vet_run_bytes(struct vet *vet, const struct blob *recording)
{
	AUTO_FD fd = memory_file(recording->data, recording->size);

	vet_run_fd(vet, fd);
}

void vet_run(struct vet *vet)
{
	if (vet->tracing && !vet->rec->finished)
		tracing_flush(vet->tracing);

	AUTO(blob) recording = rec_contents(vet->rec);

	vet_run_bytes(vet, recording);
}
