/* The DWARF expressions of call frame information, and the numbers that they are written with. */
#ifndef PERFVET_UNWIND_CFI_EXPRESSION_H
#define PERFVET_UNWIND_CFI_EXPRESSION_H

#include "perfdata/cursor.h"
#include "unwind/rule.h"

/* Like the cursor's own functions, these give 0 and set `overrun` at the end of the bytes. */
uint8_t cfi_take_byte(struct cursor *cursor);
uint64_t cfi_take_uleb128(struct cursor *cursor);
int64_t cfi_take_sleb128(struct cursor *cursor);

/*
 * Evaluates an expression with the registers left as unknowns. That is enough for what compilers,
 * linkers and C libraries write: realigned stacks, PLTs and signal frames. Anything else gives
 * BASE_UNSUPPORTED. Only the CFA's expression may use the address that it is evaluated for.
 */
struct unwind_value cfi_evaluate_cfa(struct cursor expression, enum isa isa, uint64_t address);
struct unwind_value cfi_evaluate_register(struct cursor expression, enum isa isa);

#endif
