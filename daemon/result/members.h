/*
 * Describes a structure by a table of its members. One table then frees the structure, carries it
 * from a worker to the supervisor (worker/wire.h) and writes its JSON (verdict/encode.h).
 */
#ifndef PERFVET_RESULT_MEMBERS_H
#define PERFVET_RESULT_MEMBERS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum member_type {
	MEMBER_TEXT, /* char *, or NULL; cut to `most` bytes */
	MEMBER_NEEDED_TEXT, /* never NULL */
	MEMBER_U32, /* also an enum; up to `most` */
	MEMBER_SEVERITY, /* the same, and a word in JSON */
	MEMBER_U64,
	MEMBER_ADDRESS, /* uint64_t, and hexadecimal text in JSON */
	MEMBER_FIXED_POINT, /* uint64_t with `decimals` digits after the point; 0 if unknown */
	MEMBER_PERCENT, /* double */
	MEMBER_OPTIONAL_PERCENT, /* the same, or negative if there is none */
	MEMBER_BOOL,
	MEMBER_LIST, /* GPtrArray * of up to `most` elements */
	MEMBER_ARRAY, /* `most` elements in place, and a size_t that counts those in use */
};

/* A table ends with a NULL name, and its order is that of the JSON keys. */
struct member {
	const char *name;
	size_t offset;
	enum member_type type;
	uint32_t most;
	const struct member *element; /* the table of a list's or an array's elements */
	size_t element_size;
	size_t count_offset; /* of an array */
	GDestroyNotify free_element; /* of a list */
	bool supervisor_only; /* a worker does not send it, and is not believed if it does */

	/* These concern only the JSON that users see. */
	const char *key; /* if it is not `name` */
	bool internal; /* it is left out */
	bool unless_zero; /* it is left out if it is 0 or false */
	uint32_t if_known; /* it is left out unless the structure's first uint32_t has this bit */
	int decimals;
};

/* What follows the type are initialisers, such as `.most = 64`. */
#define MEMBER(structure, member, kind, ...)                                               \
	{                                                                                  \
		.name = G_STRINGIFY(member), .offset = offsetof(struct structure, member), \
		.type = MEMBER_##kind, __VA_ARGS__                                         \
	}

/* The element `struct of` has a table of_members. A list also needs DEFINE_ELEMENT_FREE(of). */
#define MEMBER_LIST_OF(structure, member, of, ...)               \
	MEMBER(structure, member, LIST, .element = of##_members, \
	       .element_size = sizeof(struct of), .free_element = of##_free, __VA_ARGS__)
#define MEMBER_ARRAY_OF(structure, member, of, count, ...)        \
	MEMBER(structure, member, ARRAY, .element = of##_members, \
	       .element_size = sizeof(struct of),                 \
	       .count_offset = offsetof(struct structure, count), __VA_ARGS__)
#define DEFINE_ELEMENT_FREE(of)                      \
	static void of##_free(void *element)         \
	{                                            \
		members_free(of##_members, element); \
	}

#define DEFINE_NEW_AND_FREE(of)                                      \
	struct of *of##_new(void)                                    \
	{                                                            \
		return members_new(of##_members, sizeof(struct of)); \
	}                                                            \
	void of##_free(struct of *(of))                              \
	{                                                            \
		members_free(of##_members, of);                      \
	}

/* Zeroed, but with empty lists and with no optional percentages. */
void *members_new(const struct member *table, size_t size);

/* Frees what the members own. members_free() frees the structure too, and takes NULL. */
void members_done(const struct member *table, void *structure);
void members_free(const struct member *table, void *structure);

/* The elements of a list or an array. Appending gives a new one, as members_new() does. */
size_t member_length(const struct member *member, const void *structure);
void *member_element(const struct member *member, const void *structure, size_t index);
void *member_append(const struct member *member, void *structure);

/* The row for a member that the table is known to have. */
const struct member *member_at(const struct member *table, size_t offset);

static inline void *member_in(const struct member *member, const void *structure)
{
	return (char *)structure + member->offset;
}

static inline const char *member_key(const struct member *member)
{
	return member->key ?: member->name;
}

#endif
