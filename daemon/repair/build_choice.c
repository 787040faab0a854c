#include "repair/build_choice.h"

#include "base/each.h"
#include "binary/binaries.h"

/* One full branch stack that fits the code. Against another build, most entries do not. */
#define MIN_PROVING_BRANCH_ENDS 64
#define ENTRY_FIXED_BYTES 36
#define ENTRY_PATH_ALIGNMENT 64

void build_choice_init(struct build_choice *choice, const struct processes *processes)
{
	choice->images = processes->images;
	choice->proven = g_ptr_array_new();
	choice->rejected = g_hash_table_new(NULL, NULL);
	sites_init(&choice->sites, processes);
	counts_init(&choice->counts, choice->images->perfdata);
	branch_walker_init(&choice->walker, &choice->sites);
}

void build_choice_done(struct build_choice *choice)
{
	counts_done(&choice->counts);
	branch_walker_done(&choice->walker);
	sites_done(&choice->sites);
	g_hash_table_unref(choice->rejected);
	g_ptr_array_unref(choice->proven);
}

void build_choice_make(struct build_choice *choice)
{
	const GPtrArray *list = choice->images->list;
	g_autoptr(GHashTable) other_code = g_hash_table_new(NULL, NULL);

	FOR_EACH_POINTER (struct image, image, list) {
		struct pv_contradiction found = { 0 };
		struct pv_tally tally;

		counts_show_image(&choice->counts, image);
		if (!image->view.target || image->view.kind != PV_IMAGE_FILE || !image->has_code)
			continue;

		const bool contradicted =
			sites_conclude(&choice->sites, image, &tally, &found) && tally.count;

		if (contradicted && found.widespread)
			g_hash_table_add(other_code, image);
		else if (image->view.identity_confirmed ||
			 (!contradicted &&
			  image->counts.compared_branch_ends >= MIN_PROVING_BRANCH_ENDS))
			g_ptr_array_add(choice->proven, image);
	}
	FOR_EACH_POINTER (const struct image, kept, choice->proven) {
		for (size_t j = 0; kept->binary && j < list->len; j++) {
			struct image *other = list->pdata[j];

			if ((!other->binary || g_hash_table_contains(other_code, other)) &&
			    other->view.kind == PV_IMAGE_FILE && binary_has_namesake(kept, other))
				g_hash_table_add(choice->rejected, other);
		}
	}
}

static void append_entry(GByteArray *table, const struct listed_build_id *listed, bool big_endian)
{
	const size_t size = ENTRY_FIXED_BYTES + (strlen(listed->path) + ENTRY_PATH_ALIGNMENT) /
							ENTRY_PATH_ALIGNMENT * ENTRY_PATH_ALIGNMENT;
	const uint16_t mode = listed->kernel_mode ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;

	if (size > UINT16_MAX)
		return;

	g_autofree uint8_t *entry = g_malloc0(size);
	uint8_t *id = entry + RECORD_HEADER_BYTES + 4;

	store_u16(entry + 4, mode | MISC_BUILD_ID_SIZE, big_endian);
	store_u16(entry + 6, (uint16_t)size, big_endian);
	/* Process -1 stands for the host, as opposed to a guest. */
	memset(entry + RECORD_HEADER_BYTES, 0xff, 4);
	memcpy(id, listed->id.bytes, BUILD_ID_MAX_BYTES);
	id[BUILD_ID_MAX_BYTES] = listed->id.size;
	g_strlcpy((char *)entry + ENTRY_FIXED_BYTES, listed->path, size - ENTRY_FIXED_BYTES);
	g_byte_array_append(table, entry, (unsigned)size);
}

void build_choice_write_table(const struct build_choice *choice, GByteArray *table,
			      struct repair_log *log)
{
	const struct perfdata *perfdata = choice->images->perfdata;
	g_autoptr(GHashTable) replaced = g_hash_table_new(g_str_hash, g_str_equal);
	uint64_t restored = 0;
	void *image;

	FOR_EACH_POINTER (const struct image, proven, choice->proven) {
		const struct listed_build_id listed = { proven->view.path, proven->file->build_id,
							false };

		if (!listed.id.size || !g_hash_table_add(replaced, (void *)listed.path))
			continue;
		append_entry(table, &listed, perfdata->big_endian);
		restored += !proven->build_id.size;
	}
	FOR_EACH_IN_TABLE (choice->rejected, &image, NULL)
		g_hash_table_add(replaced, (void *)((const struct image *)image)->view.path);

	FOR_EACH_IN_ARRAY (const struct listed_build_id, listed, perfdata->build_ids)
		if (listed->id.size && !g_hash_table_contains(replaced, listed->path))
			append_entry(table, listed, perfdata->big_endian);
	repair_log_count(log, "build-id", restored,
			 "build-ids written back for binaries whose code fits the branch stacks");
}
