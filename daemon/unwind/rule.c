#include "unwind/rule.h"

#include "perfdata/cursor.h"

/* From the stack pointer to regs[0] in the kernel's struct rt_sigframe. */
#define A64_SIGFRAME_REGISTERS 312

static const struct unwind_value unsupported = { .base = BASE_UNSUPPORTED };

struct unwind_value unwind_value_at(uint64_t base, int64_t offset)
{
	if (base > BASE_CONSTANT || offset != (int32_t)offset)
		return unsupported;
	return (struct unwind_value){ .base = (uint8_t)base, .offset = (int32_t)offset };
}

struct unwind_value unwind_value_in_register(uint64_t number, int64_t offset)
{
	return number < UNWIND_REGISTERS ? unwind_value_at(number, offset) : unsupported;
}

struct unwind_value unwind_value_load(struct unwind_value address)
{
	if (address.loaded || address.base >= BASE_CONSTANT)
		return unsupported;
	address.loaded = true;
	return address;
}

void unwind_rule_save(struct unwind_rule *rule, unsigned number, struct unwind_value value)
{
	rule->saved[rule->saved_count++] = (struct saved_register){ number, value };
}

static unsigned hash_rule(const void *key)
{
	const uint8_t *bytes = key;
	unsigned hash = 0;

	for (size_t at = 0; at < unwind_rule_size(key); at += 4)
		hash = hash * 31 + load_u32(bytes + at, false);
	return hash;
}

static int rules_equal(const void *left, const void *right)
{
	return unwind_rule_size(left) == unwind_rule_size(right) &&
	       memcmp(left, right, unwind_rule_size(left)) == 0;
}

GHashTable *unwind_rules_new(void)
{
	return g_hash_table_new_full(hash_rule, rules_equal, g_free, NULL);
}

const struct unwind_rule *unwind_rules_intern(GHashTable *rules, const struct unwind_rule *rule)
{
	struct unwind_rule *kept = g_hash_table_lookup(rules, rule);

	if (!kept) {
		kept = g_memdup2(rule, sizeof(*rule));
		g_hash_table_add(rules, kept);
	}
	return kept;
}

struct unwind_rule unwind_rule_for_fixed_frame(enum isa isa, int32_t frame_bytes)
{
	struct unwind_rule rule = { .cfa = unwind_value_at(stack_pointer_of(isa), frame_bytes) };

	if (isa == ISA_A64) {
		rule.return_address = frame_bytes ? unwind_value_load(unwind_value_at(A64_SP, 0))
						  : unwind_value_at(A64_LR, 0);
		return rule;
	}
	rule.cfa = unwind_value_at(X86_RSP, (int64_t)frame_bytes + 8);
	rule.return_address = unwind_value_load(unwind_value_at(BASE_CFA, -8));
	if (frame_bytes)
		unwind_rule_save(&rule, X86_RBP, unwind_value_load(unwind_value_at(BASE_CFA, -16)));
	return rule;
}

struct unwind_rule unwind_rule_for_frame_record(enum isa isa)
{
	struct unwind_rule rule = { .cfa = unwind_value_at(frame_pointer_of(isa), 16),
				    .return_address =
					    unwind_value_load(unwind_value_at(BASE_CFA, -8)) };

	unwind_rule_save(&rule, frame_pointer_of(isa),
			 unwind_value_load(unwind_value_at(BASE_CFA, -16)));
	return rule;
}

struct unwind_rule unwind_rule_for_a64_sigreturn(void)
{
	struct unwind_rule rule = {
		.cfa = unwind_value_load(
			unwind_value_at(A64_SP, A64_SIGFRAME_REGISTERS + 8 * A64_SP)),
		.return_address = unwind_value_load(
			unwind_value_at(A64_SP, A64_SIGFRAME_REGISTERS + 8 * A64_PC)),
		.signal_frame = true,
	};

	for (unsigned number = A64_FIRST_CALLEE_SAVED; number <= A64_LR; number++)
		unwind_rule_save(&rule, number,
				 unwind_value_load(unwind_value_at(A64_SP, A64_SIGFRAME_REGISTERS +
										   8 * number)));
	return rule;
}

const struct unwind_value *unwind_rule_saved(const struct unwind_rule *rule, unsigned number)
{
	for (size_t i = 0; i < rule->saved_count; i++)
		if (rule->saved[i].number == number)
			return &rule->saved[i].value;
	return NULL;
}
