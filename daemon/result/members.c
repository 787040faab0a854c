#include "result/members.h"

static GPtrArray **list_in(const struct member *member, const void *structure)
{
	return member_in(member, structure);
}

static size_t *count_in(const struct member *member, const void *structure)
{
	return (void *)((char *)structure + member->count_offset);
}

static void *members_init(const struct member *table, void *zeroed)
{
	for (const struct member *member = table; member->name; member++) {
		if (member->type == MEMBER_LIST)
			*list_in(member, zeroed) =
				g_ptr_array_new_with_free_func(member->free_element);
		if (member->type == MEMBER_OPTIONAL_PERCENT)
			*(double *)member_in(member, zeroed) = -1;
	}
	return zeroed;
}

void *members_new(const struct member *table, size_t size)
{
	return members_init(table, g_malloc0(size));
}

void members_done(const struct member *table, void *structure)
{
	for (const struct member *member = table; member->name; member++) {
		if (member->type == MEMBER_TEXT || member->type == MEMBER_NEEDED_TEXT)
			g_free(*(char **)member_in(member, structure));
		if (member->type == MEMBER_LIST)
			g_clear_pointer(list_in(member, structure), g_ptr_array_unref);
		for (size_t i = 0; member->type == MEMBER_ARRAY && i < member->most; i++)
			members_done(member->element, member_element(member, structure, i));
	}
}

void members_free(const struct member *table, void *structure)
{
	if (structure)
		members_done(table, structure);
	g_free(structure);
}

size_t member_length(const struct member *member, const void *structure)
{
	return member->type == MEMBER_LIST ? (*list_in(member, structure))->len
					   : *count_in(member, structure);
}

void *member_element(const struct member *member, const void *structure, size_t index)
{
	return member->type == MEMBER_LIST
		       ? (*list_in(member, structure))->pdata[index]
		       : (char *)member_in(member, structure) + index * member->element_size;
}

void *member_append(const struct member *member, void *structure)
{
	if (member->type == MEMBER_ARRAY)
		return members_init(
			member->element,
			member_element(member, structure, (*count_in(member, structure))++));

	void *element = members_new(member->element, member->element_size);

	g_ptr_array_add(*list_in(member, structure), element);
	return element;
}

const struct member *member_at(const struct member *table, size_t offset)
{
	while (table->name && table->offset != offset)
		table++;
	g_assert(table->name);
	return table;
}
