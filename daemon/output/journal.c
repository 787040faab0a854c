#define SD_JOURNAL_SUPPRESS_LOCATION

#include "output/journal.h"

#include <linux/sockios.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>
#include <systemd/sd-journal.h>

#include "base/escape.h"
#include "config/names.h"
#include "output/jsonl.h"
#include "output/text.h"
#include "verdict/entry.h"

/*
 * sd_journal_sendv() blocks while journald is behind, and cannot tell that a journald which was
 * just exiting dropped its queue. A second socket, connected to the same queue, shows both: it
 * polls unwritable while the queue is full, and an empty datagram sent through it, which journald
 * ignores, stays charged to it until everything ahead has been read.
 */
struct journal {
	int probe_fd;
	bool marker_sent;
};

bool journal_is_present(void)
{
	struct stat st;

	return stat(JOURNAL_SOCKET, &st) == 0 && S_ISSOCK(st.st_mode);
}

static void add_members(GPtrArray *fields, const char *prefix, json_object *object,
			json_object *unless_in)
{
	if (!json_object_is_type(object, json_type_object))
		return;

	json_object_object_foreach (object, key, value) {
		if (!value || (unless_in && json_object_object_get_ex(unless_in, key, NULL)))
			continue;

		g_autofree char *name = g_ascii_strup(key, -1);
		g_autofree char *text =
			json_text(value) ? escape_text(json_text(value)) : jsonl_text(value);
		g_ptr_array_add(fields, g_strconcat(prefix, name, "=", text, NULL));
	}
}

static int priority_of(json_object *entry)
{
	const int severity = name_value(severity_names, entry_text(entry, "severity"), PV_NOTE);

	if (entry_is_summary(entry))
		return LOG_INFO;
	return severity == PV_ERROR ? LOG_ERR : severity == PV_WARNING ? LOG_WARNING : LOG_NOTICE;
}

/* NULL if the check's plug-in was removed while the finding waited. */
static const char *message_id_of(json_object *entry, const struct registry *registry)
{
	if (entry_is_summary(entry))
		return g_strcmp0(entry_text(entry, "verdict"), "failed") == 0 ? JOURNAL_ID_FAILURE
									      : JOURNAL_ID_SUMMARY;

	const char *check = entry_text(entry, "check");
	const struct registry_entry *known = check ? registry_find(registry, check) : NULL;
	return known ? known->check->message_id : NULL;
}

GPtrArray *journal_fields(json_object *entry, const struct registry *registry)
{
	GPtrArray *fields = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *headline = text_headline(entry);
	const char *message_id = message_id_of(entry, registry);

	g_ptr_array_add(fields, g_strconcat("MESSAGE=", headline, NULL));
	g_ptr_array_add(fields, g_strdup_printf("PRIORITY=%d", priority_of(entry)));
	g_ptr_array_add(fields, g_strdup("SYSLOG_IDENTIFIER=perfvet"));
	if (message_id)
		g_ptr_array_add(fields, g_strconcat("MESSAGE_ID=", message_id, NULL));

	add_members(fields, "PERFVET_", entry, NULL);
	add_members(fields, "PERFVET_LABEL_", json_object_object_get(entry, "labels"), NULL);
	add_members(fields, "PERFVET_", json_element(json_object_object_get(entry, "examples"), 0),
		    entry);
	return fields;
}

struct journal *journal_new(void)
{
	struct journal *journal = g_new0(struct journal, 1);

	journal->probe_fd = -1;
	return journal;
}

void journal_free(struct journal *journal)
{
	if (!journal)
		return;
	fd_close(&journal->probe_fd);
	g_free(journal);
}

/* Passes `r` on, and starts afresh with whichever journald is there next time. */
static int note_error(struct journal *journal, int r)
{
	if (r != -EAGAIN)
		fd_close(&journal->probe_fd);
	return r;
}

static int connect_probe(struct journal *journal)
{
	static const struct sockaddr_un address = { AF_UNIX, JOURNAL_SOCKET };
	AUTO_FD fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return -errno;
	journal->probe_fd = fd_move(&fd);
	return 0;
}

static int send_marker(const struct journal *journal)
{
	return send(journal->probe_fd, "", 0, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int journal_send(struct journal *journal, json_object *entry, const struct registry *registry)
{
	int r = journal->probe_fd < 0 ? connect_probe(journal) : 0;
	if (r < 0)
		return r;
	if (!journal_is_present())
		return note_error(journal, -ENOENT);
	if (poll(&(struct pollfd){ .fd = journal->probe_fd, .events = POLLOUT }, 1, 0) <= 0)
		return -EAGAIN;

	g_autoptr(GPtrArray) fields = journal_fields(entry, registry);
	g_autofree struct iovec *vector = g_new(struct iovec, fields->len);
	for (unsigned i = 0; i < fields->len; i++)
		vector[i] = (struct iovec){ fields->pdata[i], strlen(fields->pdata[i]) };

	journal->marker_sent = false;
	r = sd_journal_sendv(vector, (int)fields->len);
	return r < 0 ? note_error(journal, r) : 0;
}

int journal_confirm(struct journal *journal)
{
	int unread_bytes = 0;

	if (journal->probe_fd < 0)
		return -ENOTCONN;
	if (!journal->marker_sent) {
		const int r = send_marker(journal);
		if (r < 0)
			return note_error(journal, r);
		journal->marker_sent = true;
	}
	if (ioctl(journal->probe_fd, SIOCOUTQ, &unread_bytes) == 0 && unread_bytes > 0)
		return -EAGAIN;

	/* A queue also empties when its socket is closed, but then this is refused. */
	const int r = send_marker(journal);
	return r == 0 || r == -EAGAIN ? 0 : note_error(journal, r);
}

void journal_send_rejected_reload(const char *error)
{
	g_autofree char *text = escape_text(error);

	(void)sd_journal_send("MESSAGE=the new configuration is rejected and the old one stays: %s",
			      text, "MESSAGE_ID=" JOURNAL_ID_RELOAD_REJECTED, "PRIORITY=%d",
			      LOG_ERR, "SYSLOG_IDENTIFIER=perfvet", "PERFVET_TYPE=reload-rejected",
			      "PERFVET_ERROR=%s", text, NULL);
}
