#include "process/archive.h"

#include "perfdata/unpack.h"

/* What the archive has for one build-id. */
struct archived_build {
	struct elf_file *with_code;
	struct elf_file *debug_file;
};

struct image_archive {
	int fd;
	struct scratch *scratch;
	bool unpacked;
	GHashTable *builds; /* struct archived_build, by padded build-id in hexadecimal */
	GHashTable *kallsyms; /* struct extent, by the same key */
	char *damage;
};

static void free_build(void *data)
{
	struct archived_build *build = data;

	elf_file_free(build->with_code);
	elf_file_free(build->debug_file);
	g_free(build);
}

struct image_archive *image_archive_new(int fd, struct scratch *scratch)
{
	struct image_archive *archive = g_new(struct image_archive, 1);

	*archive = (struct image_archive){
		.fd = fd,
		.scratch = scratch,
		.builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_build),
		.kallsyms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
	};
	return archive;
}

void image_archive_free(struct image_archive *archive)
{
	if (!archive)
		return;

	g_hash_table_unref(archive->builds);
	g_hash_table_unref(archive->kallsyms);
	g_free(archive->damage);
	g_free(archive);
}

/* Old recorders pad a short id with zeros, and do not say how long it was. */
static char *key_of(const char *hex)
{
	char *key = g_strnfill((size_t)2 * BUILD_ID_MAX_BYTES, '0');

	return memcpy(key, hex, strnlen(hex, (size_t)2 * BUILD_ID_MAX_BYTES));
}

static void add_elf(struct image_archive *archive, struct elf_file *file)
{
	g_autofree char *key = key_of(build_id_format(&file->build_id).hex);
	struct archived_build *build = g_hash_table_lookup(archive->builds, key);

	if (!build) {
		build = g_new0(struct archived_build, 1);
		g_hash_table_insert(archive->builds, g_steal_pointer(&key), build);
	}

	/* An unstripped copy beside a stripped binary serves as its debug file. */
	struct elf_file **slot =
		file->code->len > 0 && !build->with_code ? &build->with_code : &build->debug_file;

	if (*slot)
		elf_file_free(file);
	else
		*slot = file;
}

/* perf keeps it as [kernel.kallsyms]/BUILD-ID/kallsyms, and old versions without the last part. */
static void add_kallsyms(struct image_archive *archive, const char *name,
			 const struct extent *member)
{
	static const char folder[] = "[kernel.kallsyms]/";
	const char *found = strstr(name, folder);

	if (!found)
		return;

	const char *start = found + strlen(folder);
	g_autofree char *hex = g_strndup(start, strcspn(start, "/"));
	const char *rest = start + strlen(hex);

	if (!*rest || g_str_equal(rest, "/kallsyms"))
		g_hash_table_insert(archive->kallsyms, key_of(hex),
				    g_memdup2(member, sizeof(*member)));
}

static int add_member(void *context, const char *name, const struct extent *member)
{
	struct image_archive *archive = context;
	AUTO(elf_file) file = NULL;
	const int r = elf_file_open(member, &file);

	if (r == -ENOEXEC)
		add_kallsyms(archive, name, member);
	else if (r < 0)
		return problems_fail(archive->scratch->problems, r,
				     "cannot read %s from the archive: %s", name,
				     extent_map_error(r));
	else if (file->build_id.size)
		add_elf(archive, g_steal_pointer(&file));
	return 0;
}

static void unpack(struct image_archive *archive)
{
	struct extent packed;

	if (archive->unpacked || archive->fd < 0)
		return;

	archive->unpacked = true;
	/* Checksums come after the data, so damage anywhere may have changed any member. */
	if (extent_of_file(archive->fd, &packed) == 0 &&
	    unpack_tarball(archive->scratch, &packed, add_member, archive, &archive->damage) < 0) {
		g_hash_table_remove_all(archive->builds);
		g_hash_table_remove_all(archive->kallsyms);
	}
}

static const void *look_up(struct image_archive *archive, GHashTable *table,
			   const struct build_id *id)
{
	if (archive->fd < 0 || !id->size)
		return NULL;

	g_autofree char *key = key_of(build_id_format(id).hex);

	unpack(archive);
	return g_hash_table_lookup(table, key);
}

struct elf_file *image_archive_find_elf(struct image_archive *archive, const struct build_id *id)
{
	const struct archived_build *build = look_up(archive, archive->builds, id);

	if (!build)
		return NULL;
	return build->with_code ?: build->debug_file;
}

struct elf_file *image_archive_find_debug_file(struct image_archive *archive,
					       const struct build_id *id)
{
	const struct archived_build *build = look_up(archive, archive->builds, id);

	return build ? build->debug_file : NULL;
}

bool image_archive_find_kallsyms(struct image_archive *archive, const struct build_id *id,
				 struct extent *ret)
{
	const struct extent *found = look_up(archive, archive->kallsyms, id);

	if (found)
		*ret = *found;
	return found != NULL;
}

size_t image_archive_count_builds(struct image_archive *archive)
{
	unpack(archive);
	return g_hash_table_size(archive->builds);
}

const char *image_archive_damage(const struct image_archive *archive)
{
	return archive->damage;
}
