#include "input/grants.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/posix_acl_xattr.h>
#include <stdbool.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/file.h"

struct stored_acl {
	struct posix_acl_xattr_header header;
	struct posix_acl_xattr_entry entries[XATTR_SIZE_MAX / sizeof(struct posix_acl_xattr_entry)];
};

void grants_add(GArray *grants, unsigned tag, uint32_t id, unsigned rights)
{
	g_array_append_vals(grants, &(struct grant){ tag, id, rights & ALL_RIGHTS }, 1);
}

/* Returns the number of entries, which is 0 if the mode says it all, or a negative errno. */
static ssize_t read_acl(int fd, struct stored_acl *ret)
{
	g_autofree char *link = fd_link(fd);
	ssize_t size = getxattr(link, ACL_ATTRIBUTE, ret, XATTR_SIZE_MAX);

	/* fgetxattr() refuses O_PATH, but a bare chroot has nothing else. */
	if (size < 0 && errno == ENOENT) {
		AUTO_FD folder_fd = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		size = fgetxattr(folder_fd < 0 ? fd : folder_fd, ACL_ATTRIBUTE, ret,
				 XATTR_SIZE_MAX);
	}
	if (size < 0)
		return errno == ENODATA || errno == EOPNOTSUPP ? 0 : -errno;
	return size / (ssize_t)sizeof(ret->entries[0]);
}

GArray *grants_read(int fd)
{
	GArray *grants = g_array_new(false, false, sizeof(struct grant));
	g_autofree struct stored_acl *acl = g_new(struct stored_acl, 1);
	struct stat status = { 0 };

	(void)fstat(fd, &status);

	/* With an ACL, the group's bits are its mask. The kernel ignores it if they are 0. */
	const unsigned mask = status.st_mode >> 3;
	const ssize_t count = status.st_mode & S_IRWXG ? read_acl(fd, acl) : 0;

	grants_add(grants, ACL_USER, status.st_uid, status.st_mode >> 6);
	grants_add(grants, ACL_GROUP, status.st_gid, count < 0 ? 0 : mask);
	grants_add(grants, ACL_OTHER, 0, count < 0 ? 0 : status.st_mode);
	for (ssize_t i = 0; i < count; i++) {
		const unsigned tag = GUINT16_FROM_LE(acl->entries[i].e_tag);
		const unsigned rights = GUINT16_FROM_LE(acl->entries[i].e_perm) & mask;

		if (tag == ACL_GROUP_OBJ)
			grant_at(grants, OWNING_GROUP)->rights = rights;
		else if (tag == ACL_USER || tag == ACL_GROUP)
			grants_add(grants, tag, GUINT32_FROM_LE(acl->entries[i].e_id), rights);
	}
	return grants;
}
