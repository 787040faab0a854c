/* The return addresses of the newest calls. */
#ifndef PERFVET_FLOW_RETURN_STACK_H
#define PERFVET_FLOW_RETURN_STACK_H

#include <stdbool.h>
#include <stdint.h>

/* Intel PT keeps 64 calls, and CoreSight at most 15. */
#define RETURN_STACK_DEPTH 64

struct return_stack {
	/* A ring that grows downwards. It is kept twice, so that the newest lie side by side. */
	uint64_t addresses[2 * RETURN_STACK_DEPTH];
	unsigned top;
	unsigned count;
};

static inline void return_stack_push(struct return_stack *stack, uint64_t address)
{
	stack->top = (stack->top - 1) % RETURN_STACK_DEPTH;
	stack->addresses[stack->top] = stack->addresses[stack->top + RETURN_STACK_DEPTH] = address;
	stack->count += stack->count < RETURN_STACK_DEPTH;
}

static inline bool return_stack_pop(struct return_stack *stack, uint64_t *ret)
{
	if (stack->count == 0)
		return false;

	*ret = stack->addresses[stack->top];
	stack->top = (stack->top + 1) % RETURN_STACK_DEPTH;
	stack->count--;
	return true;
}

/* It means nothing if the stack is empty. */
static inline uint64_t return_stack_top(const struct return_stack *stack)
{
	return stack->addresses[stack->top];
}

#endif
