#include "spool/perf_maps.h"

#include <fcntl.h>
#include <string.h>

#include "input/input.h"
#include "input/reopen.h"
#include "process/perf_map.h"
#include "spool/fingerprint.h"
#include "verdict/entry.h"

/* Looks where the worker did: beside the recording, and then where that arrived. */
static int open_map(const struct settings *settings, const struct row *recording, const char *name,
		    char **ret_path)
{
	const char *const neighbours[] = { recording->path, recording->origin };

	for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++) {
		g_autofree char *folder = g_path_get_dirname(neighbours[i]);
		g_autofree char *path = g_build_filename(folder, name, NULL);
		AUTO_SPOOL_ITEM(map);
		const int fd = spool_item_open(settings, path, &map)
				       ?: open_regular(map.folder_fd, name, O_NOFOLLOW);

		if (fd >= 0) {
			*ret_path = g_steal_pointer(&path);
			return fd;
		}
	}
	return -ENOENT;
}

static bool claim(struct context *context, const struct row *recording, const struct side_map *used,
		  bool last_try, GArray *foreign_pids)
{
	g_autofree char *name = g_strdup_printf("perf-%u.map", used->pid);
	g_autofree char *path = NULL;
	AUTO_FD fd = open_map(context->settings, recording, name, &path);
	struct stat status;
	const bool same_file = fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == used->inode;

	if (!last_try && (!same_file || perf_map_version(&status) != used->version))
		return false;

	const struct row map = {
		.stamp = fingerprint_stamp_of(fd), .path = path, .origin = path, .state = ROW_STRAY
	};

	if (!same_file ||
	    perf_map_runs_differ(ledger_run_of_map(context->ledger, map.stamp), used->run)) {
		g_array_append_val(foreign_pids, used->pid);
		return false;
	}
	(void)ledger_claim_map(context->ledger, &map, recording->stamp, used->run);
	return true;
}

bool perf_maps_claim(struct context *context, const struct row *recording,
		     const struct result *result, bool last_try, GArray *foreign_pids)
{
	bool stands = true;

	FOR_EACH_POINTER (const struct side_map, used, result->side_maps)
		stands &= claim(context, recording, used, last_try, foreign_pids);
	return stands;
}

static void close_map(void *fd)
{
	close(GPOINTER_TO_INT(fd));
}

GHashTable *perf_maps_open_claimed(struct context *context, const struct row *recording,
				   json_object *summary)
{
	json_object *names = entry_member(summary, "perf_maps", json_type_array);
	GHashTable *maps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_map);

	FOR_EACH_ELEMENT (element, names) {
		const char *name = json_object_get_string(element);
		g_autofree char *path = NULL;
		AUTO_FD fd = name && input_is_perf_map_name(name)
				     ? open_map(context->settings, recording, name, &path)
				     : -ENOENT;

		if (fd >= 0 &&
		    ledger_has_claim(context->ledger, fingerprint_stamp_of(fd), recording->stamp))
			g_hash_table_insert(maps, g_strdup(name), GINT_TO_POINTER(fd_move(&fd)));
	}
	return maps;
}

bool perf_maps_is_folder(const struct spool_item *item)
{
	if (!g_str_has_suffix(item->name, INPUT_MAPS_SUFFIX))
		return false;

	g_autofree char *recording =
		g_strndup(item->name, strlen(item->name) - strlen(INPUT_MAPS_SUFFIX));

	return input_is_recording_name(recording) && folder_has(item->folder_fd, recording);
}
