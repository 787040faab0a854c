#include "spool/audience.h"

#include <errno.h>
#include <linux/posix_acl_xattr.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "input/grants.h"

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
	g_autoptr(GArray) source = grants_read(source_fd);
	g_autoptr(GArray) grants = grants_read(fd);

	g_array_set_size(grants, FIRST_NAMED);
	g_array_append_vals(grants, source->data, source->len);
	for (size_t i = OWNING_GROUP; i < grants->len; i++) {
		struct grant *grant = grant_at(grants, i);

		grant->rights = assured_rights(source, grant) & (i == OTHERS ? most : most >> 3);
	}

	const int r = write_grants(fd, grants);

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
	g_autoptr(GArray) source = grants_read(source_fd);
	g_autoptr(GArray) grants = grants_read(fd);
	bool changed = false;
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
		grants_add(grants, ACL_USER, owner->id, owner->rights & group.rights);
	return changed ? write_grants(fd, grants) : 0;
}
