/* A recording names the paths, and its sender may have laid out the root. */
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "input/image_root.h"
#include "support/test.h"

struct tree {
	char *top; /* holds `secret`, which is outside the root */
	char *root;
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status;
	(void)kind;
	(void)walk;
	return remove(path);
}

static void tree_free(struct tree *tree)
{
	nftw(tree->top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	g_free(tree->top);
	g_free(tree->root);
	g_free(tree);
}
DEFINE_AUTO(tree)

static struct tree *tree_new(void)
{
	static const char *const links[][2] = {
		{ "root/bin", "usr/bin" },	   { "root/absolute", "/usr/bin/app" },
		{ "root/usr/back", "../bin/app" }, { "root/up", ".." },
		{ "root/escape", "../secret" },	   { "root/loop", "loop" },
	};
	struct tree *tree = g_new(struct tree, 1);

	tree->top = g_dir_make_tmp("perfvet-XXXXXX", NULL);
	tree->root = g_build_filename(tree->top, "root", NULL);
	require(chdir(tree->top) == 0 && g_mkdir_with_parents("root/usr/bin", 0700) == 0);
	require(g_file_set_contents("root/usr/bin/app", "\177ELF", -1, NULL));
	require(g_file_set_contents("secret", "text", -1, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
		require(symlink(links[i][1], links[i][0]) == 0);

	g_autofree char *secret = g_build_filename(tree->top, "secret", NULL);

	require(symlink(secret, "root/outside") == 0 && chdir("/") == 0);
	return tree;
}

/* 0 if the path gives the one ELF file, for reading only. */
static int outcome(enum image_root_kind kind, const char *root, const char *path)
{
	AUTO_FD fd = image_root_open(&(struct image_root){ kind, root }, &READER_RIGHTS_UNLIMITED,
				     path, &(size_t){ 0 });
	char start[5] = "";

	if (fd < 0)
		return fd;

	assert_int_equal(fcntl(fd, F_GETFL) & O_ACCMODE, O_RDONLY);
	assert_int_equal(read(fd, start, 4), 4);
	assert_string_equal(start, "\177ELF");
	return 0;
}

TEST(links_and_dots_resolve_inside_the_root)
{
	static const char *const paths[] = { "/usr/bin/app",   "usr//./bin/app", "/bin/app",
					     "/absolute",      "/usr/back",	 "/../../bin/app",
					     "/up/up/bin/app", "/bin/../bin/app" };
	AUTO(tree) tree = tree_new();

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		assert_int_equal(outcome(IMAGE_ROOT_SYMFS, tree->root, paths[i]), 0);
}

TEST(nothing_leads_out_of_the_root)
{
	static const char *const paths[] = { "../secret", "/usr/../../secret", "/up/secret",
					     "/escape", "/outside" };
	AUTO(tree) tree = tree_new();

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		assert_int_equal(outcome(IMAGE_ROOT_SYMFS, tree->root, paths[i]), -ENOENT);
		assert_int_equal(outcome(IMAGE_ROOT_BUILDID_DIR, tree->root, paths[i]), -ENOENT);
	}
}

TEST(a_path_that_ends_nowhere_is_refused)
{
	AUTO(tree) tree = tree_new();

	assert_int_equal(outcome(IMAGE_ROOT_SYMFS, tree->root, "/loop"), -ELOOP);
	assert_int_equal(outcome(IMAGE_ROOT_SYMFS, tree->root, ""), -EISDIR);
	assert_int_equal(outcome(IMAGE_ROOT_SYMFS, tree->root, "/bin"), -EISDIR);
	assert_int_equal(outcome(IMAGE_ROOT_SYMFS, tree->root, "/bin/app/x"), -ENOTDIR);
}

TEST(a_fifo_socket_or_device_is_never_opened)
{
	AUTO(tree) tree = tree_new();
	g_autofree char *fifo = g_build_filename(tree->root, "fifo", NULL);
	g_autofree char *socket_file = g_build_filename(tree->root, "socket", NULL);

	require(mkfifo(fifo, 0600) == 0 && mknod(socket_file, S_IFSOCK | 0600, 0) == 0);
	assert_int_equal(outcome(IMAGE_ROOT_SYMFS, tree->root, "/fifo"), -EBADFD);
	assert_int_equal(outcome(IMAGE_ROOT_SYMFS, tree->root, "/socket"), -EBADFD);
	assert_int_equal(outcome(IMAGE_ROOT_VMLINUX, fifo, ""), -EBADFD);
	assert_int_equal(outcome(IMAGE_ROOT_SYMFS, "/", "/dev/null"), -EBADFD);
	assert_int_equal(outcome(IMAGE_ROOT_SYMFS, "/", "/proc/self/status"), -EBADFD);
}

TEST(the_host_gives_only_code)
{
	AUTO(tree) tree = tree_new();

	assert_int_equal(outcome(IMAGE_ROOT_HOST, tree->top, "/root/bin/app"), 0);
	assert_int_equal(outcome(IMAGE_ROOT_HOST, tree->top, "/secret"), -ENOEXEC);
}

TEST(maps_in_a_closed_folder_are_only_for_the_owner_of_the_recording_there)
{
	AUTO(tree) tree = tree_new();
	g_autofree char *path = g_build_filename(tree->top, "secret.maps", NULL);
	const struct image_root sorted = { IMAGE_ROOT_SORTED_MAPS, path };
	const struct reader_rights stranger = { geteuid() + 1 };

	require(chdir(tree->top) == 0 && mkdir(path, 0) == 0 && chmod(path, 0755) == 0);
	require(g_file_set_contents("secret.maps/perf-1.map", "", 0, NULL));
	require(chmod("secret.maps/perf-1.map", 0644) == 0 && chdir("/") == 0);

	AUTO_FD fd = image_root_open(&sorted, &(struct reader_rights){ geteuid() }, "perf-1.map",
				     &(size_t){ 0 });

	assert_true(fd >= 0);
	assert_int_equal(image_root_open(&sorted, &stranger, "perf-1.map", &(size_t){ 0 }),
			 -EACCES);
}

TEST(beside_a_recording_only_a_map_is_opened_and_never_through_a_link)
{
	AUTO(tree) tree = tree_new();
	g_autofree char *map = g_build_filename(tree->top, "perf-1.map", NULL);
	g_autofree char *link = g_build_filename(tree->top, "perf-2.map", NULL);
	g_autofree char *linked_folder = g_build_filename(tree->root, "up", NULL);
	const struct image_root beside = { IMAGE_ROOT_BESIDE, tree->top };
	const struct image_root sorted = { IMAGE_ROOT_SORTED_MAPS, linked_folder };

	require(g_file_set_contents(map, "", 0, NULL) && symlink("secret", link) == 0);

	AUTO_FD fd =
		image_root_open(&beside, &READER_RIGHTS_UNLIMITED, "perf-1.map", &(size_t){ 0 });

	assert_true(fd >= 0);
	assert_int_equal(
		image_root_open(&beside, &READER_RIGHTS_UNLIMITED, "perf-2.map", &(size_t){ 0 }),
		-EBADFD);
	assert_int_equal(
		image_root_open(&beside, &READER_RIGHTS_UNLIMITED, "secret", &(size_t){ 0 }),
		-ENOENT);
	assert_int_equal(image_root_open(&beside, &READER_RIGHTS_UNLIMITED, "root/../perf-1.map",
					 &(size_t){ 0 }),
			 -ENOENT);
	assert_int_equal(
		image_root_open(&sorted, &READER_RIGHTS_UNLIMITED, "perf-1.map", &(size_t){ 0 }),
		-ENOTDIR);
}

TEST(an_absent_folder_is_named_unless_a_link_led_to_it)
{
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *link = g_build_filename(folder, "link", NULL);
	const struct image_root root = { IMAGE_ROOT_SYMFS, folder };
	size_t length;

	assert_int_equal(symlink("/gone/away", link), 0);
	assert_int_equal(image_root_open(&root, &READER_RIGHTS_UNLIMITED, "/usr/lib/a.so", &length),
			 -ENOENT);
	assert_int_equal(length, strlen("/usr"));
	assert_int_equal(image_root_open(&root, &READER_RIGHTS_UNLIMITED, "/a.so", &length),
			 -ENOENT);
	assert_int_equal(length, 0);
	assert_int_equal(image_root_open(&root, &READER_RIGHTS_UNLIMITED, "/link/a.so", &length),
			 -ENOENT);
	assert_int_equal(length, 0);
	unlink(link);
	rmdir(folder);
}
