/* The journal sink. docs/journal.md describes the entries. */
#ifndef PERFVET_OUTPUT_JOURNAL_H
#define PERFVET_OUTPUT_JOURNAL_H

#include <json.h>
#include <stdbool.h>

#include "config/registry.h"

#define JOURNAL_SOCKET "/run/systemd/journal/socket"

/* MESSAGE_IDs. A finding has that of its check. */
#define JOURNAL_ID_SUMMARY "5ba1927e7bab43f996f59789f2a51560"
#define JOURNAL_ID_FAILURE "51befb76391b487bbf27becf46c5f5bb"
#define JOURNAL_ID_RELOAD_REJECTED "10c2a8a68d454b2f8f40cd6eb6c44452"

/* Without the socket, libsystemd reports success and sends nothing. */
bool journal_is_present(void);

/* The "NAME=value" strings for a finding or a summary. The caller unrefs the array. */
GPtrArray *journal_fields(json_object *entry, const struct registry *registry);

struct journal;

struct journal *journal_new(void);
void journal_free(struct journal *journal);

/* -EAGAIN if journald is behind. After any other error, all that is unconfirmed may be lost. */
int journal_send(struct journal *journal, json_object *entry, const struct registry *registry);

/* 0 once journald has read all that was sent; -EAGAIN until then; otherwise it may be lost. */
int journal_confirm(struct journal *journal);

/* Sent once if journald is there, and not confirmed. */
void journal_send_rejected_reload(const char *error);

#endif
