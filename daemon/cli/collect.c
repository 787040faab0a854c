#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "base/each.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/replace.h"
#include "binary/image_roots.h"
#include "binary/symbol_file.h"
#include "cli/build_cache.h"
#include "cli/options.h"
#include "config/value.h"
#include "input/live_host.h"
#include "worker/collect_task.h"

#define DEFAULT_MAX_SIZE "4G"
/* Of kallsyms or a map. `check` would read no more. */
#define TEXT_MOST_BYTES (SYMBOL_FILE_LIMIT_MIB << 20)
/* Of all maps. They go into a spool, and any process can make its own as large as it likes. */
#define MAPS_MOST_BYTES (UINT64_C(1) << 30)

static const struct option_spec own_options[] = {
	{ "into", "DIR", "the build-id cache to fill", 0 },
	{ "max-size", "SIZE", "what the cache may hold (" DEFAULT_MAX_SIZE ")", 0 },
	{ 0 },
};

struct collection {
	struct plan *plan;
	int cache_fd;
	unsigned added;
	uint64_t added_bytes;
	unsigned present;
	unsigned maps;
};

/* Returns its size. The kernel's own text is read once, so that its size is known. */
static int64_t open_source(const struct plan_item *item, int *ret_fd)
{
	AUTO_FD fd = live_host_open(item->source);
	const char *after_pid = strstr(item->source, "/root/");
	struct stat status;

	/* Its process has just ended. The version shows whether the host has that very file. */
	if (fd < 0 && after_pid) {
		g_autofree char *on_host = g_strconcat("self", after_pid, NULL);

		fd = live_host_open(on_host);
	}
	if (fd >= 0 && item->kind == ITEM_KALLSYMS) {
		AUTO_FD text_fd = fd;

		fd = memfd_create("kallsyms", MFD_CLOEXEC);

		const int64_t r = fd < 0 ? -errno : file_copy(text_fd, fd, TEXT_MOST_BYTES);

		if (r < 0)
			return r;
	}
	if (fd < 0 || fstat(fd, &status) < 0)
		return fd < 0 ? fd : -errno;
	if (item_version(item->kind, fd) != item->version)
		return -ESTALE;
	*ret_fd = fd_move(&fd);
	return status.st_size;
}

/* The copy is private, since its source may lie where few can reach it, as in a container. */
static int copy_item(const struct plan_item *item, int source_fd, int64_t size, int folder_fd,
		     const char *name)
{
	AUTO_FD fd = folder_fd < 0 ? folder_fd : replace_begin(folder_fd, name);

	if (fd < 0)
		return fd;

	/* A file that grows meanwhile is cut at `size`. */
	int64_t r = file_copy(source_fd, fd, size);

	if (r >= 0 && item_version(item->kind, source_fd) != item->version)
		r = -ESTALE;
	if (r >= 0 && fdatasync(fd) < 0)
		r = -errno;
	return replace_end(folder_fd, name, (int)MIN(r, 0));
}

static void note_failure(struct plan *plan, const struct plan_item *item, int64_t r)
{
	plan_add_gap(plan, item->name,
		     r == -ESTALE ? "it changed while it was being saved" : g_strerror((int)-r));
}

struct admitted {
	const struct plan_item *item;
	int fd;
	int64_t size;
};

static void admitted_clear(void *admitted)
{
	fd_close(&((struct admitted *)admitted)->fd);
}

/* Gives the room to the most needed items, and what is left of it to those of earlier runs. */
static void make_room(struct collection *collection, uint64_t max_bytes, GArray *copies)
{
	struct plan *plan = collection->plan;
	g_autoptr(GPtrArray) kept = g_ptr_array_new();

	FOR_EACH_POINTER (struct plan_item, item, plan->items) {
		AUTO_FD fd = -1;

		if (item->kind == ITEM_PERF_MAP)
			continue;

		const int64_t size = item->source ? open_source(item, &fd)
						  : build_cache_touch(collection->cache_fd, item);

		if (size < 0) {
			note_failure(plan, item, size);
		} else if ((uint64_t)size > max_bytes) {
			plan_add_gap(plan, item->name, "there is no room for it under --max-size");
		} else {
			max_bytes -= (uint64_t)size;
			g_ptr_array_add(kept, item);
			collection->present += !item->source;
			if (item->source)
				g_array_append_vals(
					copies, &(struct admitted){ item, fd_move(&fd), size }, 1);
		}
	}
	build_cache_trim(collection->cache_fd, kept, max_bytes);
}

static void fill_cache(struct collection *collection, uint64_t max_bytes)
{
	g_autoptr(GArray) copies = g_array_new(false, false, sizeof(struct admitted));

	g_array_set_clear_func(copies, admitted_clear);
	make_room(collection, max_bytes, copies);
	FOR_EACH_IN_ARRAY (const struct admitted, copy, copies) {
		AUTO_FD folder_fd = build_cache_open_folder(collection->cache_fd, copy->item);
		const int r = copy_item(copy->item, copy->fd, copy->size, folder_fd,
					item_file_name(copy->item->kind));

		if (r < 0) {
			note_failure(collection->plan, copy->item, r);
			continue;
		}
		collection->added++;
		collection->added_bytes += (uint64_t)copy->size;
	}
}

/* perf record gives the same name to the next recording, whose processes these are not. */
static void remove_stale_maps(int maps_fd, const char *maps_folder)
{
	if (faccessat(maps_fd, MANIFEST_NAME, F_OK, 0) < 0)
		return;

	g_autoptr(GDir) dir = g_dir_open(maps_folder, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		if (input_is_perf_map_name(name))
			(void)unlinkat(maps_fd, name, 0);
}

static int fill_maps_folder(struct collection *collection, const char *maps_folder,
			    uint64_t room_bytes)
{
	struct plan *plan = collection->plan;

	if (mkdir(maps_folder, 0700) < 0 && errno != EEXIST)
		return -errno;

	AUTO_FD maps_fd = open(maps_folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (maps_fd < 0 || flock(maps_fd, LOCK_EX) < 0)
		return -errno;
	if (!plan->continued)
		remove_stale_maps(maps_fd, maps_folder);
	FOR_EACH_POINTER (const struct plan_item, item, plan->items) {
		if (item->kind != ITEM_PERF_MAP)
			continue;

		g_autofree char *name = g_strdup_printf("perf-%s.map", item->id);
		AUTO_FD fd = -1;
		int64_t r = open_source(item, &fd);
		const int64_t size = MIN(r, TEXT_MOST_BYTES);

		if (size > (int64_t)room_bytes) {
			plan_add_gap(plan, item->name,
				     "there is no room for it beside the other maps");
			continue;
		}
		if (size >= 0) {
			room_bytes -= (uint64_t)size;
			r = copy_item(item, fd, size, maps_fd, name);
		}
		if (r < 0)
			note_failure(plan, item, r);
		collection->maps += r >= 0;
	}
	return file_replace(maps_fd, MANIFEST_NAME, plan->manifest, 0600);
}

static void print_outcome(const struct collection *collection, const char *cache,
			  const char *maps_folder)
{
	const struct plan *plan = collection->plan;
	g_autofree char *size =
		g_format_size_full(collection->added_bytes, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *shown_cache = escape_text(cache);
	g_autofree char *shown_folder = escape_text(maps_folder);

	FOR_EACH_POINTER (const struct plan_gap, gap, plan->gaps) {
		g_autofree char *line = g_strdup_printf("%s: %s", gap->name, gap->reason);
		g_autofree char *shown = escape_text(line);

		printf("not saved: %s\n", shown);
	}
	printf("%s: %u file%s added (%s), %u already there\n", shown_cache, collection->added,
	       collection->added == 1 ? "" : "s", size, collection->present);
	printf("%s: %u JIT map%s, %u container name%s\n", shown_folder, collection->maps,
	       collection->maps == 1 ? "" : "s", plan->container_names,
	       plan->container_names == 1 ? "" : "s");
}

static enum exit_status collect(const struct settings *settings, const char *recording,
				const char *cache, uint64_t max_bytes)
{
	g_autofree char *maps_folder = input_maps_folder(recording);
	g_autofree char *error = NULL;
	AUTO(input) input = NULL;

	if (input_open(AT_FDCWD, recording, INPUT_NAMED, &input, &error) < 0 ||
	    !S_ISREG(input->stat.st_mode))
		return verb_fail("%s: %s", recording, error ?: "not a regular file");

	AUTO_FD cache_fd = build_cache_lock(cache);

	if (cache_fd < 0)
		return verb_fail("cannot use %s: %s", cache, g_strerror(-cache_fd));

	AUTO(plan) plan = collect_plan_in_worker(input, maps_folder, cache, &settings->limits);
	struct collection collection = { .plan = plan, .cache_fd = cache_fd };

	if (plan->error)
		return verb_fail("%s: %s", recording, plan->error);

	const int r = fill_maps_folder(&collection, maps_folder, MIN(max_bytes, MAPS_MOST_BYTES));

	fill_cache(&collection, max_bytes);
	print_outcome(&collection, cache, maps_folder);
	if (r < 0)
		return verb_fail("cannot write to %s: %s", maps_folder, g_strerror(-r));
	return plan->gaps->len ? EXIT_FINDINGS : EXIT_CLEAN;
}

static enum exit_status run_collect(const struct options *options)
{
	const char *cache = options_value(options, "into");
	g_autofree char *error = NULL;
	uint64_t max_bytes;

	if (options->operand_count != 1 || g_str_equal(options->operands[0], "-"))
		return options_complain(options, "name the file of one recording");
	if (!cache || !*cache)
		return options_complain(options, "name the cache to fill, with --into DIR");
	if (value_size(options_value(options, "max-size") ?: DEFAULT_MAX_SIZE, &max_bytes, &error) <
	    0)
		return options_complain(options, "--max-size: %s", error);
	return collect(options->settings, options->operands[0], cache, max_bytes);
}

const struct verb collect_verb = {
	.operands = "RECORDING --into DIR",
	.about = "Saves what a recording of this host needs, while its processes still run. The\n"
		 "sampled binaries, their debug files, the vDSO and kallsyms go into DIR, for\n"
		 "--buildid-dir. JIT maps and containers' names go into RECORDING.maps. Exits\n"
		 "with 1 if it could not get everything.",
	.groups = OPTIONS_CONFIG,
	.options = own_options,
	.run = run_collect,
};
