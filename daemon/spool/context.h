/*
 * What the daemon's parts share. The service owns all of it.
 *
 *   watcher, scanner -> intake -> queue -> dispatcher -> attempt
 *     -> verdict store -> ledger -> outbox
 *
 * An attempt gathers the facts about one file, and decision.h says what to do about them.
 */
#ifndef PERFVET_SPOOL_CONTEXT_H
#define PERFVET_SPOOL_CONTEXT_H

#include <systemd/sd-event.h>

#include "config/settings.h"

struct context {
	sd_event *event;
	struct settings *settings; /* replaced by a reload, so take a reference to keep it */
	struct sandbox *sandbox;
	struct opener_pool *openers;
	struct ledger *ledger;
	struct metrics *metrics;
	struct queue *queue;
	GQueue unstored_verdicts; /* few, as no worker starts while the ledger has a fault */
	struct outbox *outbox;
};

#endif
