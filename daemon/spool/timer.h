/* One-shot timers on the monotonic clock. */
#ifndef PERFVET_SPOOL_TIMER_H
#define PERFVET_SPOOL_TIMER_H

#include <glib.h>
#include <systemd/sd-event.h>

static inline uint64_t timer_now(void)
{
	return (uint64_t)g_get_monotonic_time();
}

/* It first fires as soon as the loop runs. */
static inline int timer_new(sd_event *event, sd_event_time_handler_t handler, void *userdata,
			    sd_event_source **ret)
{
	/* The default accuracy is a quarter of a second. */
	return sd_event_add_time(event, ret, CLOCK_MONOTONIC, 0, 1, handler, userdata);
}

/* UINT64_MAX means never. Neither call can fail for a timer that exists. */
static inline void timer_set(sd_event_source *timer, uint64_t due_usec)
{
	(void)sd_event_source_set_time(timer, due_usec);
	(void)sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

#endif
