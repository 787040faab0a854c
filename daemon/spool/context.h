/*
 * What the daemon's parts share. The service owns all of it.
 *
 *   watcher, scanner -> intake -> queue -> dispatcher -> attempt -> filing -> ledger -> outbox
 */
#ifndef PERFVET_SPOOL_CONTEXT_H
#define PERFVET_SPOOL_CONTEXT_H

#include <systemd/sd-event.h>

#include "config/settings.h"

struct context {
	sd_event *event;
	struct settings *settings; /* replaced by a reload, so take a reference to keep it */
	struct sandbox *sandbox;
	struct ledger *ledger;
	struct metrics *metrics;
	struct queue *queue;
	struct filing *filing;
	struct outbox *outbox;
};

#endif
