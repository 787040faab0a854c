/* Reads the SPE records of one stream of fragments after another, and sets the damaged aside. */
#ifndef PERFVET_SPE_RECORDS_H
#define PERFVET_SPE_RECORDS_H

#include "spe/packets.h"
#include "trace/aux_buffers.h"

struct spe_reader {
	const struct aux_buffers *aux;
	const struct fragment *fragment; /* in which the latest record ended */
	uint64_t damaged_records;
	uint64_t damaged_bytes;
	uint64_t read_bytes;

	struct spe_parser parser;
	size_t next_fragment;
	uint64_t fragment_read_bytes;
	/* Where the stream was last taken up, if no sound record has ended since. */
	uint64_t resumed_offset;
	bool resumed;
	struct cursor unparsed;
	uint8_t *buffer;
};

void spe_reader_init(struct spe_reader *reader, const struct aux_buffers *aux);
void spe_reader_done(struct spe_reader *reader);

/* Returns 1 with the next sound record, which lasts until the next call; 0 at the end; or errno. */
int spe_reader_next(struct spe_reader *reader, const struct spe_record **ret);

#endif
