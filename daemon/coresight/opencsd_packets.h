/* The classes of the ETMv4 and ETE packets that OpenCSD's full decoder parses. */
#ifndef PERFVET_CORESIGHT_OPENCSD_PACKETS_H
#define PERFVET_CORESIGHT_OPENCSD_PACKETS_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "coresight/packet_class.h"
#include "coresight/units.h"

static inline enum packet_class packet_class(const ocsd_etmv4_i_pkt *packet)
{
	switch (packet->type) {
	case ETM4_PKT_I_ATOM_F6 ... ETM4_PKT_I_ATOM_F3:
		return PACKET_ATOMS;
	case ETM4_PKT_I_ADDR_MATCH ... ETM4_PKT_I_ADDR_L_64IS1:
		return PACKET_ADDRESS;
	case ETM4_PKT_I_ADDR_CTXT_L_32IS0 ... ETM4_PKT_I_ADDR_CTXT_L_64IS1:
		return PACKET_ADDRESS_IN_CONTEXT;
	case ETM4_PKT_I_CTXT:
		return PACKET_CONTEXT;
	case ETM4_PKT_I_EXCEPT:
		return PACKET_EXCEPTION;
	case ETM4_PKT_I_ASYNC:
		return PACKET_SYNC;
	case ETM4_PKT_I_TRACE_INFO:
		return PACKET_INFO;
	case ETM4_PKT_I_TRACE_ON:
	case ETE_PKT_I_PE_RESET:
		return PACKET_TRACE_ON;
	case ETM4_PKT_I_TIMESTAMP:
		return PACKET_TIMESTAMP;
	case ETE_PKT_I_TS_MARKER:
		return PACKET_TIMESTAMP_MARKER;
	case ETM4_PKT_I_OVERFLOW:
		return PACKET_OVERFLOW;
	case ETM4_PKT_I_DISCARD:
		return PACKET_DISCARD;
	case ETM4_PKT_I_COMMIT ... ETM4_PKT_I_CANCEL_F3:
	case ETM4_PKT_I_Q:
		return PACKET_SPECULATION;
	case ETE_PKT_I_TRANS_ST:
	case ETE_PKT_I_TRANS_COMMIT:
	case ETE_PKT_I_TRANS_FAIL:
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
		return PACKET_UNMODELLED;
	case ETM4_PKT_I_BAD_SEQUENCE ... ETM4_PKT_I_RESERVED_CFG:
	case ETM4_PKT_I_NUM_DS_MKR ... ETM4_PKT_I_UNNUM_DS_MKR:
	case ETM4_PKT_I_COND_I_F2 ... ETM4_PKT_I_COND_I_F3:
		return PACKET_BAD;
	default:
		return PACKET_IRRELEVANT;
	}
}

/* ETE's instrumentation packet, which OpenCSD before 1.4 calls bad. */
static inline bool packet_is_only_too_new(const struct trace_unit *unit,
					  const ocsd_etmv4_i_pkt *packet)
{
	return unit->protocol == PROTOCOL_ETE && packet->type >= ETM4_PKT_I_BAD_SEQUENCE &&
	       packet->err_hdr_val == 0x09;
}

#endif
