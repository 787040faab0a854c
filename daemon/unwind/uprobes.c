#include "unwind/uprobes.h"

#define PUSH_RBP 0x55
#define ENDBR64 0xfa1e0ff3
#define ENDBR64_BYTES 4

/*
 * From Linux 6.12, perf_callchain_user() adds the word at the top of the stack if the probed
 * instruction is one of these two. An older kernel may have that change too, which the call shows.
 */
bool uprobe_chain_has_caller(struct stack_walk *walk, const struct frame_pointer_chain *chain,
			     const struct stack_frame *leaf)
{
	const struct frame_site *site = leaf->site;
	struct cursor code;
	uint64_t address;

	if (chain->count < 2 || site->frame_pointer != FRAME_POINTER_UNTOUCHED ||
	    site->into_function > ENDBR64_BYTES || !stack_frame_link_address(leaf, &address))
		return false;

	code = file_code_at(leaf->binary->file, address);
	if (!code.left || (code.at[0] != PUSH_RBP && cursor_u32(&code) != ENDBR64))
		return false;
	return chain->kernel_adds_caller ||
	       (stack_walk_mapping(walk, chain->frames[1]) == leaf->mapping &&
		file_code_direct_callee(leaf->binary->file,
					address + (chain->frames[1] - leaf->address)) ==
			address - site->into_function);
}
