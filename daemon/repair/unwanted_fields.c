#include "repair/unwanted_fields.h"

#define REGISTER_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR)
/* All fields that follow the branch stack in a sample. No converter reads any of them. */
#define TAIL_FIELDS \
	(KNOWN_SAMPLE_BITS & ~(uint64_t)(PERF_SAMPLE_IDENTIFIER | (PERF_SAMPLE_REGS_USER - 1)))

uint64_t unwanted_fields(const struct events *events, enum pv_consumer consumer)
{
	uint64_t fields = 0;

	for (size_t i = 0; i < events->list->len; i++)
		fields |= events_at(events, i)->view.sample_type;
	if (consumer == PV_FOR_LLVM_PROFGEN || (fields & ~KNOWN_SAMPLE_BITS) ||
	    !(fields & (REGISTER_FIELDS | PERF_SAMPLE_CALLCHAIN)))
		return 0;
	return TAIL_FIELDS | PERF_SAMPLE_CALLCHAIN;
}

bool unwanted_fields_strip(struct writer *writer, const struct record *record,
			   const struct sample *sample)
{
	const uint8_t *start = record_bytes(record);
	const uint8_t *end = sample->layout.tail;
	const uint8_t *callchain = sample->layout.callchain ?: end;
	const uint8_t *after_callchain =
		sample->layout.callchain
			? callchain + 8 * (1 + load_u64(callchain, record->body.big_endian))
			: end;
	uint8_t header[RECORD_HEADER_BYTES];

	memcpy(header, start, sizeof(header));
	store_u16(header + 6, (uint16_t)((callchain - start) + (end - after_callchain)),
		  record->body.big_endian);
	writer_append(writer, header, sizeof(header));
	writer_append(writer, record->body.at, (size_t)(callchain - record->body.at));
	writer_append(writer, after_callchain, (size_t)(end - after_callchain));
	return (size_t)(end - start) < record_size(record) || sample->layout.callchain;
}
