#include "binary/archive.h"

#include "base/each.h"
#include "perfdata/unpack.h"

struct image_archive {
	int fd;
	struct scratch *scratch;
	bool unpacked;
	GHashTable *builds; /* struct archived_build, by padded build-id in hexadecimal */
	char *damage;
	struct image_archive *next; /* asked for what this one lacks */
};

static void free_build(void *data)
{
	struct archived_build *build = data;

	elf_file_free(build->with_code);
	elf_file_free(build->debug_file);
	g_free(build);
}

static struct image_archive *link_new(int fd, struct scratch *scratch, struct image_archive *next)
{
	struct image_archive *archive = g_new(struct image_archive, 1);

	*archive = (struct image_archive){
		.fd = fd,
		.scratch = scratch,
		.builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_build),
		.next = next,
	};
	return archive;
}

struct image_archive *image_archive_new(const struct recording_files *files,
					struct scratch *scratch)
{
	struct image_archive *others = NULL;

	for (size_t i = files->other_archive_count; i-- > 0;)
		others = link_new(files->other_archive_fds[i], scratch, others);
	return link_new(files->archive_fd, scratch, others);
}

void image_archive_free(struct image_archive *archive)
{
	if (!archive)
		return;

	image_archive_free(archive->next);
	g_hash_table_unref(archive->builds);
	g_free(archive->damage);
	g_free(archive);
}

/* Old recorders pad a short id with zeros, and do not say how long it was. */
static char *key_of(const char *hex)
{
	char *key = g_strnfill((size_t)2 * BUILD_ID_MAX_BYTES, '0');

	return memcpy(key, hex, strnlen(hex, (size_t)2 * BUILD_ID_MAX_BYTES));
}

static struct archived_build *add_build(struct image_archive *archive, const char *hex)
{
	g_autofree char *key = key_of(hex);
	struct archived_build *build = g_hash_table_lookup(archive->builds, key);

	if (!build) {
		build = g_new0(struct archived_build, 1);
		g_hash_table_insert(archive->builds, g_steal_pointer(&key), build);
	}
	return build;
}

static void add_elf(struct image_archive *archive, const struct build_id *id, struct elf_file *file)
{
	struct archived_build *build = add_build(archive, build_id_format(id).hex);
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
		add_build(archive, hex)->kallsyms = *member;
}

/* `collect` files what has no build-id of its own as .build-id/XX/REST/FILE too. */
static struct build_id id_in_name(const char *name)
{
	g_auto(GStrv) steps = g_strsplit(strstr(name, ".build-id/") ?: "", "/", -1);
	g_autofree char *hex =
		g_strv_length(steps) == 4 ? g_strconcat(steps[1], steps[2], NULL) : NULL;

	return build_id_parse(hex ?: "");
}

static int add_member(void *context, const char *name, const struct extent *member)
{
	struct image_archive *archive = context;
	AUTO(elf_file) file = NULL;
	const int r = elf_file_open(member, &file);
	const struct build_id id = file && file->build_id.size ? file->build_id : id_in_name(name);

	if (r == -ENOEXEC && id.size && g_str_has_suffix(name, "/kallsyms"))
		add_build(archive, build_id_format(&id).hex)->kallsyms = *member;
	else if (r == -ENOEXEC)
		add_kallsyms(archive, name, member);
	else if (r < 0)
		return problems_fail(archive->scratch->problems, r,
				     "cannot read %s from the archive: %s", name,
				     extent_map_error(r));
	else if (file && id.size)
		add_elf(archive, &id, g_steal_pointer(&file));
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
	    unpack_tarball(archive->scratch, &packed, add_member, archive, &archive->damage) < 0)
		g_hash_table_remove_all(archive->builds);
}

static bool has_member(const struct archived_build *build, enum archive_member member)
{
	if (member == ARCHIVED_KALLSYMS)
		return build->kallsyms.size > 0;
	return member == ARCHIVED_CODE ? build->with_code : build->debug_file;
}

struct archived_build image_archive_find(struct image_archive *archive, const struct build_id *id,
					 enum archive_member wanted)
{
	g_autofree char *key = key_of(build_id_format(id).hex);

	for (; archive && id->size; archive = archive->next) {
		unpack(archive);

		const struct archived_build *build = g_hash_table_lookup(archive->builds, key);

		if (build && has_member(build, wanted))
			return *build;
	}
	return (struct archived_build){ 0 };
}

GPtrArray *image_archive_list(struct image_archive *archive)
{
	GPtrArray *keys = g_ptr_array_new();
	void *key, *build;

	unpack(archive);
	FOR_EACH_IN_TABLE (archive->builds, &key, &build)
		if (has_member(build, ARCHIVED_CODE) || has_member(build, ARCHIVED_KALLSYMS))
			g_ptr_array_add(keys, key);
	return keys;
}

const char *image_archive_damage(const struct image_archive *archive)
{
	return archive->damage;
}
