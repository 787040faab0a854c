/* The packets of Intel PT, as chapter "Intel Processor Trace" of the Intel SDM defines them. */
#ifndef PERFVET_INTEL_PT_PACKETS_H
#define PERFVET_INTEL_PT_PACKETS_H

#include "perfdata/cursor.h"

/* Parsing may read this many bytes, whatever the packet. */
#define IPT_LONGEST_PACKET 16
#define IPT_PSB_BYTES 16
#define IPT_SHORT_TNT_ATOMS 6
#define IPT_LONG_TNT_ATOMS 47

extern const uint8_t ipt_psb[IPT_PSB_BYTES];

enum ipt_packet_kind {
	IPT_BAD,
	IPT_IRRELEVANT, /* valid, but says nothing of control flow or of the time stamp counter */
	IPT_TNT,
	IPT_TIP,
	IPT_TIP_PGE,
	IPT_TIP_PGD,
	IPT_FUP,
	IPT_PSB,
	IPT_PSBEND,
	IPT_OVF,
	IPT_TRACE_STOP,
	IPT_MODE_EXEC,
	IPT_MODE_TSX,
	IPT_PIP,
	IPT_TSC,
	IPT_TMA,
	IPT_MTC,
	IPT_CYC,
	IPT_BLOCK_BEGIN, /* BBP */
	IPT_BLOCK_END, /* BEP */
	IPT_STATUS, /* PTWRITE or EXSTOP, whose FUP only says where it happened */
	IPT_EVENT, /* CFE or TRIG, whose FUP may also be the source of an interrupt */
};

struct ipt_packet {
	enum ipt_packet_kind kind;
	uint8_t size;
	/* TIP and FUP: the address is not suppressed. Others: a FUP follows that belongs to it. */
	bool has_ip;
	uint8_t count; /* TNT: of atoms. BBP: the size of the block's items */
	uint64_t payload; /* TNT: the atoms, oldest in bit 0. TIP and FUP: the whole address */
};

/* Bits of the payloads of MODE and PIP. */
#define IPT_EXEC_64_BIT 1
#define IPT_TSX_ABORT 2
#define IPT_PIP_GUEST 1

static inline bool ipt_is_short_tnt(uint8_t byte)
{
	return !(byte & 1) && byte > 2;
}

/* The outcomes are below the highest set bit, and the oldest is highest. */
static inline unsigned ipt_tnt_count(uint64_t outcomes)
{
	return 63 - (unsigned)__builtin_clzll(outcomes);
}

extern const uint8_t ipt_reversed_6_bits[64];

static inline unsigned ipt_short_tnt_atoms(uint8_t byte, unsigned count)
{
	return ipt_reversed_6_bits[(byte >> 1 << (IPT_SHORT_TNT_ATOMS - count)) & 63];
}

/* `bytes` starts with a TIP, TIP.PGE, TIP.PGD or FUP. */
static inline struct ipt_packet ipt_parse_ip(enum ipt_packet_kind kind, const uint8_t *bytes,
					     uint64_t last_ip)
{
	static const uint8_t sizes[] = { 1, 3, 5, 7, 7, 0, 9, 0 };
	static const uint64_t masks[] = { 0, 0xffff,	 0xffffffff, 0xffffffffffff, 0xffffffffffff,
					  0, UINT64_MAX, 0 };
	const unsigned compression = bytes[0] >> 5;
	const uint64_t low_bits = load_u64(bytes + 1, false) & masks[compression];

	/* This one extends the sign, where the others keep the last address's upper bits. */
	if (compression == 3)
		last_ip = low_bits >> 47 ? UINT64_MAX : 0;
	return (struct ipt_packet){ .kind = sizes[compression] ? kind : IPT_BAD,
				    .size = sizes[compression],
				    .has_ip = compression != 0,
				    .payload = (last_ip & ~masks[compression]) | low_bits };
}

static inline bool ipt_is_tip(uint8_t byte)
{
	return (byte & 0x1f) == 0x0d;
}

/*
 * While it traces, a processor pads with 13 zeros at most. More are legal, but they may also be a
 * hole in the file.
 */
static inline bool ipt_is_long_padding(const uint8_t *bytes)
{
	return !load_u64(bytes, false) && !load_u64(bytes + 8, false);
}

/* The first PSB in the bytes, or NULL. */
const uint8_t *ipt_find_psb(const uint8_t *bytes, size_t size);

/* `item_size` is that of the open block of PEBS items, or 0 outside one. */
struct ipt_packet ipt_parse(const uint8_t *bytes, uint64_t last_ip, unsigned item_size);

#endif
