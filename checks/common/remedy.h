/* Remedies as data, and the table of those that depend on what the code was written in. */
#ifndef PERFVET_COMMON_REMEDY_H
#define PERFVET_COMMON_REMEDY_H

#include <perfvet/runtime.h>

enum call_graph {
	CALL_GRAPH_AS_IT_WAS,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
};

/* What a remedy changes in perf record's options. A member that is 0 changes nothing. */
struct record_change {
	const char *event; /* a constant, in place of all events */
	enum call_graph call_graph;
	uint32_t dump_bytes;
	uint64_t frequency;
	uint64_t period;
	uint64_t aux_buffer_mib;
	bool larger_buffer;
	bool monotonic_clock;
	bool build_ids;
	bool kcore;
	bool every_branch;
	bool longer_map_timeout;
	bool uncompressed;

	bool again; /* the options stay, but what the user does takes a new recording */
	bool incurable; /* no recording will be better */
};

/* With no change to the recording, all of it is something that only the user can do. */
struct remedy {
	const char *text; /* NULL: the check's */
	struct record_change change;
	const char *by_hand; /* what the user must do as well as that change, or NULL */
};

#define BY_HAND(words) ((struct remedy){ .text = (words) })
#define BY_HAND_AND_AGAIN(words) ((struct remedy){ (words), .change.again = true })

/* The engine adds it to the recording's next step. It belongs to what was last reported. */
void keep_remedy(struct pv_run *run, const struct remedy *remedy);

/* What is wrong with some code. */
enum code_flaw {
	FLAW_NO_FRAME_POINTERS,
	FLAW_SOME_FRAME_POINTERS,
	FLAW_GO_ASSEMBLY,
	FLAW_C_LIBRARY_FRAME_POINTERS,
	FLAW_C_LIBRARY_AND_CALLER,
	FLAW_JIT_FRAME_POINTERS,
	FLAW_CGO_FRAME_POINTERS,
	FLAW_ENTRY_STUB,
	FLAW_FRAMELESS_CALLEE,
	FLAW_FRAMELESS_LEAF,
	FLAW_FRAMELESS_C_LIBRARY_LEAF,
	FLAW_SIGNAL_GAP,
	FLAW_SIGNED_LEAF,
	FLAW_DOUBLED_LEAF,
	FLAW_NO_UNWIND_TABLE,
	FLAW_COMPILER_STUB,
	FLAW_JIT_UNWIND_TABLE,
	FLAW_TABLE_IN_JITDUMP,
	FLAW_STALE_EPILOGUE_RULE,
	FLAW_STACK_SWITCH,
	FLAW_NO_TABLE_INDEX,
	FLAW_LOADED_BEFORE_EXEC,
	FLAW_SIGNED_WITH_FRAME_POINTERS,
	FLAW_SIGNED_WITHOUT_FRAME_POINTERS,
	FLAW_TOO_DEEP_FOR_DUMPS,
	FLAW_NO_SYMBOLS,
};

/* Whether the path is one where a distribution keeps its own files, which users do not rebuild. */
bool is_packaged(const char *path);

/* The same for a path that is known to start at its own root directory. */
bool is_in_system_folder(const char *path);

/*
 * `image` has the code, and may be NULL. Where stack dumps would fail too, `why_not_dumps` replaces
 * advice of them; otherwise it is NULL.
 */
struct remedy remedy_for_code(struct pv_run *run, enum code_flaw flaw, const struct pv_image *image,
			      const struct pv_runtime *runtime, const char *why_not_dumps);

/* For a flaw that is only in how perf reads the recording. `for_perf` then comes second. */
struct remedy stacks_first(struct pv_run *run, struct remedy for_perf);

const char *decode_again_remedy(struct pv_run *run);

#define BAD_TRACE_CLOCK                                                                          \
	"Check that the platform's trace timestamp counter runs from boot. CoreSight trace can " \
	"still be decoded with Z at the front of the --itrace value."
#define BAD_SAMPLE_TIMES                                                                        \
	"Go back to the original if a tool rewrote the file; otherwise check the host's clock " \
	"source."

#endif
