/*
 * Remembers what Zydis said of each shape of x86-64 instruction. Zydis takes ten times as long as a
 * look-up, which decides the speed on large programs, where most code is met only once.
 *
 * A shape is at most one of the prefixes 66, F2 and F3, a REX prefix, an opcode of the first two
 * maps, and the byte after it. That fixes the length, but for one case that the SIB byte decides.
 */
#ifndef PERFVET_ISA_X86_SHAPES_H
#define PERFVET_ISA_X86_SHAPES_H

#include "isa/instruction.h"
#include "perfdata/cursor.h"

/* An entry holds a length, one of these, and SHAPE_SIB. 0 is a shape that has not been met. */
enum shape_class {
	SHAPE_UNLISTED = 0 << 4, /* with a length: always ask Zydis */
	SHAPE_PLAIN = 1 << 4,
	SHAPE_NOP = 2 << 4,
	SHAPE_CONDITIONAL = 3 << 4,
	SHAPE_DIRECT = 4 << 4,
	SHAPE_RETURN = 5 << 4,
	SHAPE_INDIRECT_JUMP = 6 << 4,
	SHAPE_INDIRECT_CALL = 7 << 4,
};

#define SHAPE_LENGTH_BITS 0x0f
#define SHAPE_CLASS_BITS 0x70
#define SHAPE_SIB 0x80 /* four bytes longer if its SIB byte names no base register */
#define SHAPE_COUNT (4 * 3 * 2 << 16)

/* Threads may fill in an entry at the same time, but only with the same value. */
extern uint8_t x86_shapes[SHAPE_COUNT];

struct x86_shape {
	uint32_t index;
	uint8_t opcode_at;
	uint8_t prefix_count; /* with REX */
};

/* Reads up to five bytes. */
static inline struct x86_shape x86_shape_of(const uint8_t *bytes)
{
	static const uint8_t prefixes[256] = { [0x66] = 1, [0xf2] = 2, [0xf3] = 3 };
	static const uint8_t rex_kinds[256] = { [0x40 ... 0x47] = 1, [0x48 ... 0x4f] = 2 };
	const uint32_t prefix = prefixes[bytes[0]];
	const uint32_t rex = rex_kinds[bytes[prefix != 0]];
	const uint32_t prefix_count = (uint32_t)(prefix != 0) + (rex != 0);
	const uint32_t escape = bytes[prefix_count] == 0x0f;
	const uint32_t at = prefix_count + escape;

	return (struct x86_shape){ ((prefix * 3 + rex) * 2 + escape) << 16 |
					   load_u16(bytes + at, true),
				   (uint8_t)at, (uint8_t)prefix_count };
}

/*
 * What the first two bytes have been seen to say of the shape: the top byte of its index times 4,
 * plus the place of its opcode. It is filled in like the shapes.
 */
extern uint8_t x86_leads[1 << 16];

/*
 * The same in half the time, without `prefix_count`. For a lead that is new or has three bytes, it
 * takes a prefix for the opcode, and no such shape is ever listed.
 */
static inline struct x86_shape x86_known_shape_of(const uint8_t *bytes)
{
	const uint32_t lead = __atomic_load_n(&x86_leads[load_u16(bytes, true)], __ATOMIC_RELAXED);

	return (struct x86_shape){ .index = (lead >> 2) << 16 | load_u16(bytes + (lead & 3), true),
				   .opcode_at = lead & 3 };
}

static inline uint8_t x86_shape_entry(struct x86_shape shape)
{
	return __atomic_load_n(&x86_shapes[shape.index], __ATOMIC_RELAXED);
}

static inline bool x86_sib_lacks_base(const uint8_t *bytes, struct x86_shape shape)
{
	return (bytes[shape.opcode_at + 2] & 7) == 5;
}

static inline size_t x86_shape_length(const uint8_t *bytes, struct x86_shape shape, uint8_t entry)
{
	static const uint8_t lacks_base[8] = { [5] = SHAPE_SIB };

	return (entry & SHAPE_LENGTH_BITS) +
	       (entry & lacks_base[bytes[shape.opcode_at + 2] & 7]) / (SHAPE_SIB / 4U);
}

/* 0 unless its shape is listed, as that of a trap or of a locked instruction never is. */
static inline size_t x86_known_length(const uint8_t *bytes, size_t size)
{
	if (size < INSTRUCTION_MAX_BYTES)
		return 0;

	const struct x86_shape shape = x86_known_shape_of(bytes);
	const uint8_t entry = x86_shape_entry(shape);

	return entry & SHAPE_CLASS_BITS ? x86_shape_length(bytes, shape, entry) : 0;
}

#endif
