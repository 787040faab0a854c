#include "unwind/stack_blame.h"

/* Of a program's cut stacks. Every process has a few in its loader, which explain no others. */
#define LEAST_WORST_IMAGE_PERCENT 5

/* The cut stacks of one program. */
struct program_breaks {
	uint64_t count;
	const struct pv_image *worst_image; /* that is seen to break most of them; or NULL */
	uint64_t worst_count;
	GHashTable *by_image; /* how many it is seen to break */
};

static enum fault_code code_at(struct frame_sites *sites, struct stack_frame frame)
{
	struct go_function go;
	uint64_t address;

	frame_sites_locate(sites, &frame);
	if (!frame.binary || !frame.binary->has_tables || !frame.binary->describes_frames ||
	    !stack_frame_link_address(&frame, &address))
		return FAULT_CODE_OTHER;
	if (!frame.site->rule)
		return is_crt_stub(frame.binary->file, address) ? FAULT_CODE_COMPILER_STUB
								: FAULT_CODE_NO_TABLE;
	return stack_frame_is_in_go_program(&frame) &&
			       !go_table_find(&frame.binary->tables.go, address, &go)
		       ? FAULT_CODE_CGO
		       : FAULT_CODE_OTHER;
}

void stack_blame_describe(const struct stack_walk *walk, const struct stack_diagnosis *diagnosis,
			  struct stack_group *group)
{
	group->code = code_at(walk->sites, diagnosis->blamed);
	if (diagnosis->cause == PV_CAUSE_TABLE_DAMAGED)
		group->where.detail = "the rules of a function cannot be read";
	else if (group->code == FAULT_CODE_COMPILER_STUB)
		group->where.detail =
			"a stub that the compiler adds for loading and unloading the file";
}

static bool is_wrong(const struct sampled_binary *binary)
{
	return binary && binary->describes_frames &&
	       binary->image->view.sample_fit == PV_SAMPLES_CONTRADICT;
}

static void withdraw(struct stack_group *group, enum pv_stack_cause cause,
		     const struct sampled_binary *binary)
{
	group->key.state = PV_STACK_UNKNOWN;
	group->key.cause = cause;
	group->key.owner = &binary->image->view;
}

/* That a file is wrong or damaged may come to light only after it has been used. */
static void withdraw_if_unfounded(struct stack_group *group, const struct frame_sites *sites)
{
	const struct stack_group_key *key = &group->key;
	const struct sampled_binary *last = key->image ? sites->binaries[key->image->index] : NULL;
	const struct sampled_binary *used[] = { key->leaf_in, key->misfit_in, last };

	for (size_t i = 0; i < G_N_ELEMENTS(used); i++) {
		if (is_wrong(used[i])) {
			withdraw(group, PV_CAUSE_OTHER_CODE, used[i]);
			return;
		}
	}
	if (last && last->has_tables && frame_tables_damage(&last->tables)) {
		withdraw(group, PV_CAUSE_TABLE_DAMAGED, last);
		group->where.detail = frame_tables_damage(&last->tables);
	}
}

static void free_breaks(void *pointer)
{
	struct program_breaks *breaks = pointer;

	g_hash_table_unref(breaks->by_image);
	g_free(breaks);
}

static void count_break(GHashTable *by_program, const struct stack_group *group)
{
	const struct stack_group_key *key = &group->key;
	struct program_breaks *breaks = g_hash_table_lookup(by_program, key->program);
	uint64_t count;

	if (!breaks) {
		breaks = g_new0(struct program_breaks, 1);
		breaks->by_image = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(by_program, (void *)key->program, breaks);
	}
	breaks->count += group->count;
	if (key->cause != PV_CAUSE_FRAME_POINTER_REUSED && key->cause != PV_CAUSE_NO_CALLER)
		return;

	count = GPOINTER_TO_SIZE(g_hash_table_lookup(breaks->by_image, key->image)) + group->count;
	g_hash_table_insert(breaks->by_image, (void *)key->image, GSIZE_TO_POINTER(count));
	if (count > breaks->worst_count) {
		breaks->worst_image = key->image;
		breaks->worst_count = count;
	}
}

/*
 * A function that merely left the register alone, such as sin(), is the last that the stack shows
 * but not the one at fault. That is some caller, of which only the process's other stacks and its
 * program can tell.
 */
static const struct pv_image *owner_of(const struct stack_group *group,
				       const struct program_breaks *breaks,
				       const struct frame_sites *sites)
{
	const struct stack_group_key *key = &group->key;
	struct sampled_binary *program = sites->binaries[key->program->index];

	if (key->cause != PV_CAUSE_FRAME_POINTER_UNSET && key->cause != PV_CAUSE_ROOT_SKIPPED)
		return key->image;

	if (program && program->describes_frames && !is_wrong(program) && program->startup.main &&
	    !sampled_binary_keeps_frame_pointers(program))
		return key->program;
	if (key->cause == PV_CAUSE_FRAME_POINTER_UNSET && breaks->worst_image &&
	    pv_percent(breaks->worst_count, breaks->count) >= LEAST_WORST_IMAGE_PERCENT)
		return breaks->worst_image;
	return key->image;
}

void stack_blame_settle(const GList *groups, const struct frame_sites *sites)
{
	g_autoptr(GHashTable) by_program = g_hash_table_new_full(NULL, NULL, NULL, free_breaks);

	for (const GList *item = groups; item; item = item->next) {
		struct stack_group *group = item->data;

		group->key.owner = group->key.image;
		withdraw_if_unfounded(group, sites);
		if (group->key.program && group->key.state == PV_STACK_CUT)
			count_break(by_program, group);
	}
	for (const GList *item = groups; item; item = item->next) {
		struct stack_group *group = item->data;

		if (group->key.program && group->key.state == PV_STACK_CUT)
			group->key.owner = owner_of(
				group, g_hash_table_lookup(by_program, group->key.program), sites);
	}
}
