#include "intel_pt/packets.h"

#define EXTENDED 0x02
#define OVF 0xf3

const uint8_t ipt_psb[IPT_PSB_BYTES] = { 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
					 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82 };

const uint8_t ipt_reversed_6_bits[64] = { 0,  32, 16, 48, 8,  40, 24, 56, 4,  36, 20, 52, 12,
					  44, 28, 60, 2,  34, 18, 50, 10, 42, 26, 58, 6,  38,
					  22, 54, 14, 46, 30, 62, 1,  33, 17, 49, 9,  41, 25,
					  57, 5,  37, 21, 53, 13, 45, 29, 61, 3,  35, 19, 51,
					  11, 43, 27, 59, 7,  39, 23, 55, 15, 47, 31, 63 };

/* The packets that start with 0x02, by their second byte. The others are IPT_BAD. */
static const struct {
	uint8_t kind;
	uint8_t size;
	bool has_ip;
} extended[256] = {
	[0x03] = { .kind = IPT_IRRELEVANT, .size = 4 }, /* CBR */
	[0x12] = { .kind = IPT_STATUS, .size = 6 }, /* PTWRITE */
	[0x13] = { .kind = IPT_EVENT, .size = 4 }, /* CFE */
	[0x22] = { .kind = IPT_IRRELEVANT, .size = 4 }, /* PWRE */
	[0x23] = { .kind = IPT_PSBEND, .size = 2 },
	[0x32] = { .kind = IPT_STATUS, .size = 10 }, /* PTWRITE */
	[0x33] = { .kind = IPT_BLOCK_END, .size = 2 },
	[0x43] = { .kind = IPT_PIP, .size = 8 },
	[0x53] = { .kind = IPT_IRRELEVANT, .size = 11 }, /* EVD */
	[0x62] = { .kind = IPT_STATUS, .size = 2 }, /* EXSTOP */
	[0x63] = { .kind = IPT_BLOCK_BEGIN, .size = 3 },
	[0x73] = { .kind = IPT_TMA, .size = 7 },
	[0x82] = { .kind = IPT_PSB, .size = IPT_PSB_BYTES },
	[0x83] = { .kind = IPT_TRACE_STOP, .size = 2 },
	[0x92] = { .kind = IPT_STATUS, .size = 6, .has_ip = true }, /* PTWRITE */
	[0xa2] = { .kind = IPT_IRRELEVANT, .size = 7 }, /* PWRX */
	[0xa3] = { .kind = IPT_TNT, .size = 8 },
	[0xb2] = { .kind = IPT_STATUS, .size = 10, .has_ip = true }, /* PTWRITE */
	[0xb3] = { .kind = IPT_BLOCK_END, .size = 2, .has_ip = true },
	[0xc2] = { .kind = IPT_IRRELEVANT, .size = 10 }, /* MWAIT */
	[0xc3] = { .kind = IPT_IRRELEVANT, .size = 11 }, /* MNT */
	[0xc8] = { .kind = IPT_IRRELEVANT, .size = 7 }, /* VMCS */
	[0xe2] = { .kind = IPT_STATUS, .size = 2, .has_ip = true }, /* EXSTOP */
	[OVF] = { .kind = IPT_OVF, .size = 2 },
};

static struct ipt_packet plain(enum ipt_packet_kind kind, unsigned size, uint64_t payload)
{
	return (struct ipt_packet){ .kind = kind, .size = (uint8_t)size, .payload = payload };
}

static struct ipt_packet parse_tnt(uint64_t outcomes, unsigned size)
{
	struct ipt_packet packet = plain(outcomes ? IPT_TNT : IPT_BAD, size, 0);

	packet.count = (uint8_t)ipt_tnt_count(outcomes | 1);
	for (unsigned done = 0; done < packet.count; done += 6)
		packet.payload = packet.payload << 6 | ipt_reversed_6_bits[outcomes >> done & 63];
	packet.payload >>= (6 - packet.count % 6) % 6;
	return packet;
}

static struct ipt_packet parse_extended(const uint8_t *bytes)
{
	struct ipt_packet packet = plain(extended[bytes[1]].kind, extended[bytes[1]].size,
					 load_u64(bytes, false) >> 16);

	packet.has_ip = extended[bytes[1]].has_ip || (packet.kind == IPT_EVENT && bytes[2] & 0x80);
	if (packet.kind == IPT_TNT)
		return parse_tnt(packet.payload, packet.size);
	if (packet.kind == IPT_BLOCK_BEGIN)
		packet.count = bytes[2] & 0x80 ? 4 : 8;
	if ((packet.kind == IPT_PSB && memcmp(bytes, ipt_psb, IPT_PSB_BYTES) != 0) ||
	    (bytes[1] == 0xc3 && bytes[2] != 0x88))
		packet.kind = IPT_BAD;
	return packet;
}

static struct ipt_packet parse_cyc(const uint8_t *bytes)
{
	unsigned size = 1;

	/* Erratum SKD007: an OVF can come in place of all but the first byte. */
	if (bytes[1] == EXTENDED && bytes[2] == OVF)
		return plain(IPT_CYC, 1, 0);

	for (bool more = bytes[0] & 4; more; more = bytes[size++] & 1)
		if (size == IPT_LONGEST_PACKET - 1)
			return plain(IPT_BAD, size, 0);
	return plain(IPT_CYC, size, 0);
}

static struct ipt_packet parse_mode(uint8_t mode)
{
	/* In both kinds, the two low bits exclude each other. */
	if (mode >> 5 > 1 || (mode & 3) == 3)
		return plain(IPT_BAD, 2, 0);
	return plain(mode >> 5 ? IPT_MODE_TSX : IPT_MODE_EXEC, 2, mode);
}

static struct ipt_packet parse_trig(const uint8_t *bytes)
{
	struct ipt_packet packet = plain(IPT_EVENT, bytes[1] & 0x40 ? 5 : 3, 0);

	packet.has_ip = bytes[1] & 0x80;
	return packet;
}

struct ipt_packet ipt_parse(const uint8_t *bytes, uint64_t last_ip, unsigned item_size)
{
	const uint8_t first = bytes[0];

	if (item_size && (first & 7) == 4)
		return plain(IPT_IRRELEVANT, 1 + item_size, 0);
	if (ipt_is_short_tnt(first))
		return parse_tnt(first >> 1, 1);
	if ((first & 3) == 3)
		return parse_cyc(bytes);

	switch (first & 0x1f) {
	case 0x0d:
		return ipt_parse_ip(IPT_TIP, bytes, last_ip);
	case 0x11:
		return ipt_parse_ip(IPT_TIP_PGE, bytes, last_ip);
	case 0x01:
		return ipt_parse_ip(IPT_TIP_PGD, bytes, last_ip);
	case 0x1d:
		return ipt_parse_ip(IPT_FUP, bytes, last_ip);
	default:
		break;
	}

	switch (first) {
	case 0x00:
		return plain(IPT_IRRELEVANT, 1, 0);
	case EXTENDED:
		return parse_extended(bytes);
	case 0x19:
		return plain(IPT_TSC, 8, load_u64(bytes, false) >> 8);
	case 0x59:
		return plain(IPT_MTC, 2, bytes[1]);
	case 0x99:
		return parse_mode(bytes[1]);
	case 0xd9:
		return parse_trig(bytes);
	default:
		return plain(IPT_BAD, 1, 0);
	}
}

const uint8_t *ipt_find_psb(const uint8_t *bytes, size_t size)
{
	const uint8_t *psb = memmem(bytes, size, ipt_psb, IPT_PSB_BYTES);

	/* The packet before it can end in the same two bytes, but the next cannot start so. */
	while (psb && (size_t)(psb - bytes) + IPT_PSB_BYTES + 2 <= size &&
	       memcmp(psb + IPT_PSB_BYTES, ipt_psb, 2) == 0)
		psb += 2;
	return psb;
}
