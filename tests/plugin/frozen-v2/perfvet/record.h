/* Records other than samples, and damage to the file that holds them. */
#ifndef PERFVET_RECORD_H
#define PERFVET_RECORD_H

#include <perfvet/evidence.h>

/* Later releases add kinds; ignore those that you do not know. */
enum pv_record_kind {
	PV_RECORD_MAPPING = 1,
	PV_RECORD_LOST, /* the ring buffer overran */
	PV_RECORD_LOST_SAMPLES, /* hardware dropped samples, or perf's closing total */
	PV_RECORD_THROTTLE,
	PV_RECORD_UNTHROTTLE,
	PV_RECORD_AUX, /* one run of a tracer */
	PV_RECORD_AUX_ERROR,
};

/* What the decoder that wrote a file says went wrong. Only perf's Intel PT decoder tells them
 * apart. */
enum pv_decoder_error {
	PV_DECODER_OTHER_ERROR,
	PV_DECODER_BAD_PACKET,
	PV_DECODER_NO_CODE,
	PV_DECODER_MISMATCH, /* the trace did not fit the instructions */
	PV_DECODER_OVERFLOW,
	PV_DECODER_LOST_TRACE,
};

struct pv_record {
	enum pv_record_kind kind;
	uint16_t misc; /* PERF_RECORD_MISC_* */
	struct pv_location where;
	uint64_t time; /* 0 if it has none */

	const struct pv_mapping *mapping; /* MAPPING; NULL unless it is executable */
	uint64_t lost; /* LOST, LOST_SAMPLES */
	uint64_t stream_id; /* THROTTLE, UNTHROTTLE: one counter on one CPU */
	uint64_t aux_size; /* AUX */
	uint64_t aux_flags; /* AUX: PERF_AUX_FLAG_* */
	bool aux_missing; /* AUX: the file does not hold the bytes that it describes */

	/* LOST, LOST_SAMPLES, THROTTLE, UNTHROTTLE */
	const struct pv_event *event; /* NULL for the other kinds */
	uint32_t tid; /* the thread that was running, or PV_UNKNOWN_ID */

	/* MAPPING, of a file and not executable; else NULL. This mapping has no image. */
	const struct pv_mapping *data_mapping;
	const char *data_path;

	enum pv_decoder_error decoder_error; /* AUX_ERROR */
};

enum pv_damage_kind {
	PV_DAMAGE_CUT = 1, /* the file ends early */
	PV_DAMAGE_UNFINISHED, /* the recorder never completed the header */
	PV_DAMAGE_HEADER,
	PV_DAMAGE_SECTION,
	PV_DAMAGE_BUILD_ID_TABLE,
	PV_DAMAGE_RECORD,
	PV_DAMAGE_SAMPLE,
	PV_DAMAGE_COMPRESSION,
	PV_DAMAGE_TRACE_METADATA, /* the description of the tracers disagrees with itself */
	PV_DAMAGE_TRACE_IDS, /* some tracers have no trace ID of their own */
	PV_DAMAGE_TEXT, /* lines of text lie where a record should start */
	PV_DAMAGE_SPE_RECORD,
};

/* All damage of one kind. An example's detail says what is wrong there. */
struct pv_damage {
	enum pv_damage_kind kind;
	const struct pv_tally *tally;
};

#endif
