#include "engine/scope.h"

#include "engine/run.h"

void scope_init(struct scope *scope, const struct perfdata *perfdata)
{
	*scope = (struct scope){ .runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_free),
				 .listeners = g_array_new(false, false, sizeof(struct listener)) };
	counts_init(&scope->counts, perfdata);
	stack_totals_init(&scope->stacks);
}

void scope_done(struct scope *scope)
{
	stack_totals_done(&scope->stacks);
	counts_done(&scope->counts);
	g_array_unref(scope->listeners);
	g_ptr_array_unref(scope->runs);
}

void scope_add_listener(struct scope *scope, struct pv_run *run)
{
	const struct listener listener = { run, run->check->sample_traits };

	if (!run->check->sample)
		return;
	if (listener.traits)
		g_array_append_val(scope->listeners, listener);
	else
		g_array_insert_val(scope->listeners, (guint)scope->listeners_to_all++, listener);
	scope->wanted_traits |= listener.traits;
}

/* Most samples have no trait that a check asks for, and go only to those that want them all. */
void scope_show_sample(const struct scope *scope, const struct pv_sample *sample)
{
	const struct listener *listeners = (const void *)scope->listeners->data;
	const uint32_t traits = sample->traits & scope->wanted_traits;
	const size_t count = traits ? scope->listeners->len : scope->listeners_to_all;

	for (size_t i = 0; i < count; i++)
		if (!listeners[i].traits || (listeners[i].traits & traits))
			listeners[i].run->check->sample(listeners[i].run, listeners[i].run->state,
							sample);
}
