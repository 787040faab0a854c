#include "input/reader_rights.h"

#include <endian.h>
#include <fcntl.h>
#include <glib.h>
#include <grp.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "input/path_lookup.h"
#include "input/reopen.h"

#define ACCESS_ACL "system.posix_acl_access"

struct access_acl {
	struct posix_acl_xattr_header header;
	struct posix_acl_xattr_entry entries[XATTR_SIZE_MAX / sizeof(struct posix_acl_xattr_entry)];
};

/* What a file's mode or ACL says to the members of one group. */
struct group_rule {
	gid_t gid;
	bool allows;
};

struct reader_rights reader_rights_of_owner(const struct stat *recording)
{
	/* Its group says nothing, since a folder can give its own to every new file. */
	return (struct reader_rights){ recording->st_uid };
}

bool reader_rights_are_unlimited(const struct reader_rights *rights)
{
	return rights->uid == 0;
}

/* Returns how many there are, or -1 if that is not known. */
static int list_groups(uid_t uid, gid_t ret[static NGROUPS_MAX + 1])
{
	int count = NGROUPS_MAX;

	if (uid == geteuid()) {
		ret[0] = getegid();
		return 1 + MAX(getgroups(count, ret + 1), 0);
	}

	const struct passwd *user = getpwuid(uid);
	g_autofree char *name = user ? g_strdup(user->pw_name) : NULL;

	return user ? getgrouplist(name, user->pw_gid, ret, &count) : -1;
}

/* A member of any of the groups gets what one of those allows, and not what others get. */
static bool groups_allow(uid_t uid, const GArray *rules, bool others_allowed)
{
	const struct group_rule *rule = (const void *)rules->data;
	bool all_alike = true;
	bool member = false;

	for (size_t i = 0; i < rules->len; i++)
		all_alike &= rule[i].allows == others_allowed;
	if (all_alike)
		return others_allowed;

	g_autofree gid_t *groups = g_new(gid_t, NGROUPS_MAX + 1);
	const int count = list_groups(uid, groups);

	for (size_t i = 0; i < rules->len; i++) {
		for (int j = 0; j < count; j++) {
			if (groups[j] == rule[i].gid && rule[i].allows)
				return true;
			member |= groups[j] == rule[i].gid;
		}
	}
	return count >= 0 && !member && others_allowed;
}

/* Returns the number of entries, which is 0 if the mode says it all, or a negative errno. */
static ssize_t read_acl(int fd, struct access_acl *ret)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	ssize_t size = getxattr(link, ACCESS_ACL, ret, XATTR_SIZE_MAX);

	/* fgetxattr() refuses O_PATH, but a bare chroot has nothing else. */
	if (size < 0 && errno == ENOENT) {
		AUTO_FD folder_fd = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		size = fgetxattr(folder_fd < 0 ? fd : folder_fd, ACCESS_ACL, ret, XATTR_SIZE_MAX);
	}
	if (size < 0)
		return errno == ENODATA || errno == EOPNOTSUPP ? 0 : -errno;
	return size / (ssize_t)sizeof(ret->entries[0]);
}

bool reader_rights_allow(const struct reader_rights *rights, int fd)
{
	struct stat status;

	if (reader_rights_are_unlimited(rights))
		return true;
	if (fstat(fd, &status) < 0)
		return false;
	/* An owner can give the file any mode. */
	if (status.st_uid == rights->uid)
		return true;

	const unsigned wanted = S_ISDIR(status.st_mode) ? ACL_EXECUTE : ACL_READ;
	/* With an ACL, the group's bits are its mask. The kernel ignores one whose mask is empty.
	 */
	const bool within_mask = status.st_mode >> 3 & wanted;
	g_autofree struct access_acl *acl = g_new(struct access_acl, 1);
	const ssize_t count = status.st_mode & S_IRWXG ? read_acl(fd, acl) : 0;
	g_autoptr(GArray) rules = g_array_new(false, false, sizeof(struct group_rule));

	if (count == 0)
		g_array_append_vals(rules, &(struct group_rule){ status.st_gid, within_mask }, 1);
	for (ssize_t i = 0; i < count; i++) {
		const unsigned tag = le16toh(acl->entries[i].e_tag);
		const id_t id =
			tag == ACL_GROUP_OBJ ? status.st_gid : le32toh(acl->entries[i].e_id);
		const bool allows = within_mask && le16toh(acl->entries[i].e_perm) & wanted;

		if (tag == ACL_USER && id == rights->uid)
			return allows;
		if (tag == ACL_GROUP_OBJ || tag == ACL_GROUP)
			g_array_append_vals(rules, &(struct group_rule){ id, allows }, 1);
	}
	return count >= 0 && groups_allow(rights->uid, rules, status.st_mode & wanted);
}

int reader_rights_open(const struct reader_rights *rights, int dir_fd, const char *path, int flags)
{
	if (!reader_rights_are_unlimited(rights))
		return path_lookup_open(rights, dir_fd, path, flags);
	if (!(flags & O_DIRECTORY))
		return open_regular(dir_fd, path, flags);

	const int fd = openat(dir_fd, path, O_PATH | O_CLOEXEC | flags);

	return fd < 0 ? -errno : fd;
}
