#include "result/inspection.h"

#define WORD_BYTES 64
#define PATH_BYTES 4096

static const struct member needed_library_members[] = {
	MEMBER(needed_library, name, NEEDED_TEXT, .most = PATH_BYTES),
	MEMBER(needed_library, image, TEXT, .most = PATH_BYTES),
	{ 0 },
};

DEFINE_ELEMENT_FREE(needed_library)

const struct member inspection_members[] = {
	MEMBER(inspection, image, TEXT, .supervisor_only = true),
	MEMBER(inspection, owner, TEXT, .supervisor_only = true),
	MEMBER(inspection, kind, TEXT, .most = WORD_BYTES),
	MEMBER(inspection, language, TEXT, .most = WORD_BYTES),
	MEMBER(inspection, build_id, TEXT, .most = WORD_BYTES),
	MEMBER(inspection, symbols, TEXT, .most = WORD_BYTES),
	MEMBER(inspection, calling_functions, U64),
	MEMBER(inspection, frame_pointer_percent, OPTIONAL_PERCENT),
	MEMBER(inspection, c_library_frame_pointer_percent, OPTIONAL_PERCENT),
	MEMBER(inspection, unwind_table_percent, OPTIONAL_PERCENT),
	MEMBER(inspection, unwind_index, BOOL),
	MEMBER(inspection, named_percent, OPTIONAL_PERCENT),
	MEMBER_LIST_OF(inspection, needed, needed_library, .most = INSPECTION_MAX_NEEDED),
	{ 0 },
};

DEFINE_NEW_AND_FREE(inspection)

struct needed_library *inspection_add_needed(struct inspection *inspection)
{
	return member_append(member_at(inspection_members, offsetof(struct inspection, needed)),
			     inspection);
}
