#include "unwind/go_table.h"

#include "base/search.h"
#include "binary/symbols.h"
#include "unwind/cfi_expression.h"
#include "unwind/file_code.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
/* After the magic: two zeros, the unit of instructions, and the size of a pointer. */
#define X86_SIZES 0x08010000
#define A64_SIZES 0x08040000
#define INDEX_ENTRY_BYTES 8
#define FLAGS_IN_GO_1_18 37
#define FLAGS_IN_GO_1_20 41
#define FLAG_SPWRITE 2
#define TEXT_IN_HEADER 24
#define TEXT_IN_MODULE 176 /* in runtime.moduledata */

static struct cursor cursor_from(const struct go_table *table, uint64_t section, uint64_t offset)
{
	struct cursor cursor = table->bytes;

	cursor_skip(&cursor, section);
	cursor_skip(&cursor, offset);
	return cursor;
}

static uint64_t pointer_at(const struct elf_file *file, uint64_t address)
{
	return file_code_resolve(
		file, (struct register_value){ .known = true, .loaded = true, .value = address });
}

/*
 * The header's field is 0 where the loader fills it in, and Go 1.26 has moved it to the module's
 * description. With cgo, C code comes first in .text. Returns 0 if the start cannot be told.
 */
static uint64_t find_text_start(const struct elf_file *file, uint64_t table_address)
{
	uint64_t start = pointer_at(file, table_address + TEXT_IN_HEADER);
	GElf_Shdr header;

	if (start || symbol_address(file, "runtime.text", &start))
		return start;
	if (elf_file_section(file, ".go.module", &header) &&
	    pointer_at(file, header.sh_addr) == table_address)
		return pointer_at(file, header.sh_addr + TEXT_IN_MODULE);
	return !elf_file_section(file, ".init", &header) && elf_file_section(file, ".text", &header)
		       ? header.sh_addr
		       : 0;
}

static bool starts_with_header(struct cursor bytes)
{
	const uint32_t magic = cursor_u32(&bytes);
	const uint32_t sizes = cursor_u32(&bytes);

	return (magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20) &&
	       (sizes == X86_SIZES || sizes == A64_SIZES);
}

/* Empty if there is none. The system's linker merges a PIE's table into other data. */
static struct cursor find_table(const struct elf_file *file, uint64_t *ret_address)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".gopclntab", &header)
				   ?: elf_file_section(file, ".data.rel.ro.gopclntab", &header);
	const Elf_Data *data;
	struct cursor bytes;

	if (!section && elf_file_section(file, ".go.buildinfo", &header))
		section = elf_file_section(file, ".data.rel.ro", &header);
	data = section ? elf_rawdata(section, NULL) : NULL;
	if (!data || !data->d_buf)
		return (struct cursor){ .left = 0 };

	bytes = (struct cursor){ .at = data->d_buf, .left = data->d_size };
	while (bytes.left >= 8 && !starts_with_header(bytes))
		cursor_skip(&bytes, 8);
	*ret_address = header.sh_addr + (data->d_size - bytes.left);
	return bytes;
}

struct go_table go_table_open(const struct elf_file *file)
{
	uint64_t address = 0;
	struct go_table table = { .bytes = find_table(file, &address) };
	struct cursor fields = table.bytes;
	uint32_t magic;

	if (!starts_with_header(fields))
		return table;

	magic = cursor_u32(&fields);
	table.flags_offset = magic == MAGIC_GO_1_18 ? FLAGS_IN_GO_1_18 : FLAGS_IN_GO_1_20;
	table.instruction_unit = (uint8_t)(cursor_u32(&fields) >> 16);
	table.function_count = cursor_u64(&fields);
	cursor_skip(&fields, 8);
	table.text_start = cursor_u64(&fields);
	table.names_offset = cursor_u64(&fields);
	cursor_skip(&fields, 16);
	table.values_offset = cursor_u64(&fields);
	table.functions_offset = cursor_u64(&fields);

	if (!table.text_start)
		table.text_start = find_text_start(file, address);
	if (fields.overrun || !table.text_start ||
	    table.function_count >=
		    cursor_from(&table, table.functions_offset, 0).left / INDEX_ENTRY_BYTES)
		table.function_count = 0;
	return table;
}

/* The index has one more entry than there are functions, for the end of the last. */
static uint64_t function_start(const struct go_table *table, uint64_t position)
{
	struct cursor entry =
		cursor_from(table, table->functions_offset, position * INDEX_ENTRY_BYTES);

	return table->text_start + cursor_u32(&entry);
}

/* The table holds pairs: a zigzag-encoded change of the value, and for how long it then holds. */
static bool find_frame_bytes(const struct go_table *table, uint32_t offset, uint64_t into_function,
			     int32_t *ret)
{
	struct cursor pairs = cursor_from(table, table->values_offset, offset);
	uint32_t value = UINT32_MAX;

	for (uint64_t covered = 0; covered <= into_function;) {
		const uint32_t change = (uint32_t)cfi_take_uleb128(&pairs);

		if (change == 0 && (covered > 0 || pairs.overrun))
			return false;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		covered += (uint64_t)(uint32_t)cfi_take_uleb128(&pairs) * table->instruction_unit;
	}
	*ret = (int32_t)value;
	return offset != 0 && *ret >= 0;
}

static bool is_named(struct cursor name, const char *const *names)
{
	const size_t length = cursor_text_length(&name);

	for (; *names; names++)
		if (length == strlen(*names) && memcmp(name.at, *names, length) == 0)
			return true;
	return false;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *ret)
{
	static const char *const outermost[] = {
		"runtime.goexit",
		"runtime.main",
		"runtime.mstart",
		"runtime.mstart0",
		"runtime.mcall",
		"runtime.morestack",
		"runtime.rt0_go",
		"runtime.clone",
		"runtime.sigtramp",
		"runtime.cgoSigtramp",
		NULL,
	};
	static const char *const injected[] = { "runtime.asyncPreempt", "runtime.sigpanic", NULL };
	const size_t started =
		PARTITION_POINT(i, table->function_count, function_start(table, i) <= address);

	if (started == 0 || address >= function_start(table, started))
		return false;

	struct cursor entry =
		cursor_from(table, table->functions_offset, (started - 1) * INDEX_ENTRY_BYTES + 4);
	struct cursor fields = cursor_from(table, table->functions_offset, cursor_u32(&entry));

	struct cursor flags = fields;

	cursor_skip(&flags, table->flags_offset);
	cursor_skip(&fields, 4);
	const struct cursor name = cursor_from(table, table->names_offset, cursor_u32(&fields));

	cursor_skip(&fields, 8);
	*ret = (struct go_function){
		.bounds = { function_start(table, started - 1), function_start(table, started) },
		.name = name,
		.outermost = is_named(name, outermost),
		.writes_stack_pointer = cfi_take_byte(&flags) & FLAG_SPWRITE,
		.injected = is_named(name, injected),
	};
	return find_frame_bytes(table, cursor_u32(&fields), address - ret->bounds.start,
				&ret->frame_bytes);
}
