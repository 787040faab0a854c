#include "spool/audience.h"

#include <errno.h>
#include <glib.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"
#define ALL_RIGHTS (ACL_READ | ACL_WRITE | ACL_EXECUTE)

struct grant {
	unsigned tag; /* ACL_USER, ACL_GROUP or ACL_OTHER */
	uint32_t id;
	unsigned rights;
};

/* The first of a file's grants. The named users and groups of its ACL follow. */
enum {
	OWNER,
	OWNING_GROUP,
	OTHERS,
	FIRST_NAMED
};

struct stored_acl {
	struct posix_acl_xattr_header header;
	struct posix_acl_xattr_entry entries[XATTR_SIZE_MAX / sizeof(struct posix_acl_xattr_entry)];
};

static struct grant *grant_at(const GArray *grants, size_t i)
{
	return &g_array_index(grants, struct grant, i);
}

static void add_grant(GArray *grants, unsigned tag, uint32_t id, unsigned rights)
{
	g_array_append_vals(grants, &(struct grant){ tag, id, rights & ALL_RIGHTS }, 1);
}

static int read_grants(int fd, GArray *grants)
{
	g_autofree struct stored_acl *acl = g_new(struct stored_acl, 1);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -errno;

	ssize_t size = fgetxattr(fd, ACL_ATTRIBUTE, acl, XATTR_SIZE_MAX);
	if (size < 0 && errno == EBADF)
		size = getxattr(link, ACL_ATTRIBUTE, acl, XATTR_SIZE_MAX);

	/* With an ACL, the mode's group bits are a mask over its entries. */
	const unsigned mask = status.st_mode >> 3;
	const bool known = size >= 0 || errno == ENODATA || errno == EOPNOTSUPP;

	add_grant(grants, ACL_USER, status.st_uid, status.st_mode >> 6);
	add_grant(grants, ACL_GROUP, status.st_gid, known ? mask : 0);
	add_grant(grants, ACL_OTHER, 0, status.st_mode);
	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*acl->entries); i++) {
		const unsigned tag = GUINT16_FROM_LE(acl->entries[i].e_tag);
		const unsigned rights = GUINT16_FROM_LE(acl->entries[i].e_perm) & mask;

		if (tag == ACL_GROUP_OBJ)
			grant_at(grants, OWNING_GROUP)->rights = rights;
		else if (tag == ACL_USER || tag == ACL_GROUP)
			add_grant(grants, tag, GUINT32_FROM_LE(acl->entries[i].e_id), rights);
	}
	return 0;
}

/* What the source lets everybody do whom `grant` covers, whichever other groups they are in. */
static unsigned assured_rights(const GArray *source, const struct grant *grant)
{
	unsigned of_any_user = ALL_RIGHTS;
	unsigned of_any_group = ALL_RIGHTS;
	unsigned of_this_group = 0;

	for (size_t i = 0; i < source->len; i++) {
		const struct grant *given = grant_at(source, i);
		const bool same = given->tag == grant->tag && given->id == grant->id;

		if (given->tag != ACL_USER)
			of_any_group &= given->rights;
		else if (same)
			return given->rights;
		else if (i != OWNER && grant->tag != ACL_USER)
			of_any_user &= given->rights;
		if (same && given->tag == ACL_GROUP)
			of_this_group |= given->rights;
	}
	return of_any_user & (of_any_group | of_this_group);
}

static void add_entry(GByteArray *acl, unsigned tag, uint32_t id, unsigned rights)
{
	const struct posix_acl_xattr_entry entry = { GUINT16_TO_LE((uint16_t)tag),
						     GUINT16_TO_LE((uint16_t)rights),
						     GUINT32_TO_LE(id) };

	g_byte_array_append(acl, (const void *)&entry, sizeof(entry));
}

/* Returns the rights that it gave. It leaves out an entry that would change nothing. */
static unsigned add_named_entries(GByteArray *acl, const GArray *grants, unsigned tag)
{
	const struct grant *own = grant_at(grants, tag == ACL_USER ? OWNER : OWNING_GROUP);
	unsigned given = 0;

	for (size_t i = FIRST_NAMED; i < grants->len; i++) {
		const struct grant *grant = grant_at(grants, i);

		if (grant->tag != tag || grant->id == own->id ||
		    (tag == ACL_USER && grant->id == 0) ||
		    !(grant->rights & ~grant_at(grants, OTHERS)->rights))
			continue;
		add_entry(acl, tag, grant->id, grant->rights);
		given |= grant->rights;
	}
	return given;
}

/* Unlike chmod(), this keeps a folder's set-group-ID bit, which the unit may not set itself. */
static int write_grants(int fd, const GArray *grants)
{
	const struct posix_acl_xattr_header header = { GUINT32_TO_LE(POSIX_ACL_XATTR_VERSION) };
	const unsigned owner = grant_at(grants, OWNER)->rights;
	const unsigned group = grant_at(grants, OWNING_GROUP)->rights;
	const unsigned others = grant_at(grants, OTHERS)->rights;
	g_autoptr(GByteArray) acl = g_byte_array_new();

	g_byte_array_append(acl, (const void *)&header, sizeof(header));
	add_entry(acl, ACL_USER_OBJ, 0, owner);
	unsigned named = add_named_entries(acl, grants, ACL_USER);
	add_entry(acl, ACL_GROUP_OBJ, 0, group);
	named |= add_named_entries(acl, grants, ACL_GROUP);
	if (named)
		add_entry(acl, ACL_MASK, 0, named | group);
	add_entry(acl, ACL_OTHER, 0, others);

	if (fsetxattr(fd, ACL_ATTRIBUTE, acl->data, acl->len, 0) == 0 ||
	    (errno == EOPNOTSUPP && fchmod(fd, owner << 6 | group << 3 | others) == 0))
		return 0;
	return -errno;
}

int audience_copy(int source_fd, int fd, mode_t most)
{
	g_autoptr(GArray) source = g_array_new(false, false, sizeof(struct grant));
	g_autoptr(GArray) grants = g_array_new(false, false, sizeof(struct grant));
	int r = read_grants(source_fd, source) ?: read_grants(fd, grants);

	if (r < 0)
		return r;

	g_array_set_size(grants, FIRST_NAMED);
	g_array_append_vals(grants, source->data, source->len);
	for (size_t i = OWNING_GROUP; i < grants->len; i++) {
		struct grant *grant = grant_at(grants, i);

		grant->rights = assured_rights(source, grant) & (i == OTHERS ? most : most >> 3);
	}
	r = write_grants(fd, grants);

	/* Some network filesystems have no modes to change. */
	return r == -EPERM || r == -EOPNOTSUPP ? 0 : r;
}

static bool names_user(const GArray *grants, uint32_t uid)
{
	for (size_t i = 0; i < grants->len; i++)
		if (grant_at(grants, i)->tag == ACL_USER && grant_at(grants, i)->id == uid)
			return true;
	return false;
}

int audience_narrow(int source_fd, int fd)
{
	g_autoptr(GArray) source = g_array_new(false, false, sizeof(struct grant));
	g_autoptr(GArray) grants = g_array_new(false, false, sizeof(struct grant));
	const int r = read_grants(source_fd, source) ?: read_grants(fd, grants);
	bool changed = false;

	if (r < 0)
		return r;

	const struct grant *owner = grant_at(source, OWNER);
	const struct grant group = *grant_at(grants, OWNING_GROUP);
	const bool owner_came_by_group =
		group.id == grant_at(source, OWNING_GROUP)->id && !names_user(grants, owner->id);

	for (size_t i = 0; i < grants->len; i++) {
		struct grant *grant = grant_at(grants, i);
		/* Whoever has been allowed to clear a folder out learns nothing by that. */
		const unsigned excess =
			grant->rights & ~(assured_rights(source, grant) | ACL_WRITE);

		if (!excess || (i == OWNER && (grant->id == geteuid() || grant->id == 0)))
			continue;
		if (i == OWNER)
			return -EPERM;
		grant->rights &= ~excess;
		changed = true;
	}
	/* The source's owner would otherwise be shut out along with the other uploaders. */
	if (owner_came_by_group && grant_at(grants, OWNING_GROUP)->rights != group.rights)
		add_grant(grants, ACL_USER, owner->id, owner->rights & group.rights);
	return changed ? write_grants(fd, grants) : 0;
}
