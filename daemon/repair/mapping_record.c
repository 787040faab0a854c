#include "repair/mapping_record.h"

#include <sys/mman.h>

/* The offsets of MMAP2's fields, from the start of the record. */
enum {
	MMAP_PID = 8,
	MMAP_TID = 12,
	MMAP_START = 16,
	MMAP_SIZE = 24,
	MMAP_FILE_OFFSET = 32,
	MMAP2_IDENTITY = 40, /* the device and inode, or the build-id */
	MMAP2_PROTECTION = 64,
	MMAP2_FLAGS = 68,
	MMAP2_PATH = 72,
};

bool mapping_record_read(const struct processes *processes, const struct record *record,
			 struct mapping_record *ret)
{
	const bool big_endian = record->body.big_endian;
	const bool second_version = record->type == PERF_RECORD_MMAP2;
	const uint8_t *bytes = record_bytes(record);

	if ((record->type != PERF_RECORD_MMAP && !second_version) ||
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER ||
	    record_size(record) < (second_version ? MMAP2_PATH : MMAP2_IDENTITY))
		return false;

	const struct trailer trailer = record_trailer(processes->perfdata, record);
	const uint32_t protection =
		second_version ? load_u32(bytes + MMAP2_PROTECTION, big_endian) : 0;
	const uint64_t start = load_u64(bytes + MMAP_START, big_endian);
	const struct viewpoint viewpoint =
		processes_viewpoint(processes, load_u32(bytes + MMAP_PID, big_endian),
				    processes_time_of(processes, record, &trailer));
	const struct pv_mapping *mapping =
		processes_find_range(processes, &viewpoint, start, false).mapping;

	ret->data = protection ? !(protection & PROT_EXEC)
			       : (record->misc & PERF_RECORD_MISC_MMAP_DATA) != 0;
	ret->mapping = mapping && mapping->start == start ? mapping : NULL;
	return true;
}

static void store_identity(uint8_t *identity, const struct image *image, bool big_endian)
{
	if (image->view.build_id_in_mapping) {
		identity[0] = image->build_id.size;
		memcpy(identity + 4, image->build_id.bytes, BUILD_ID_MAX_BYTES);
		return;
	}
	store_u32(identity, image->device_major, big_endian);
	store_u32(identity + 4, image->device_minor, big_endian);
	store_u64(identity + 8, image->view.inode, big_endian);
}

void mapping_record_write(struct writer *writer, const struct pv_mapping *mapping, uint32_t pid,
			  const struct record *beside)
{
	const struct image *image = image_of(mapping);
	const bool big_endian = beside->body.big_endian;
	const size_t trailer_bytes = record_trailer(writer->perfdata, beside).size;
	const size_t path_bytes = (strlen(image->view.path) + 8) / 8 * 8;
	const size_t size = MMAP2_PATH + path_bytes + trailer_bytes;

	if (size > UINT16_MAX)
		return;

	g_autofree uint8_t *bytes = g_malloc0(size);

	store_u32(bytes, PERF_RECORD_MMAP2, big_endian);
	store_u16(bytes + 4,
		  PERF_RECORD_MISC_USER |
			  (image->view.build_id_in_mapping ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
		  big_endian);
	store_u16(bytes + 6, (uint16_t)size, big_endian);
	store_u32(bytes + MMAP_PID, pid, big_endian);
	store_u32(bytes + MMAP_TID, pid, big_endian);
	store_u64(bytes + MMAP_START, mapping->start, big_endian);
	store_u64(bytes + MMAP_SIZE, mapping->end - mapping->start, big_endian);
	store_u64(bytes + MMAP_FILE_OFFSET, mapping->file_offset, big_endian);
	store_identity(bytes + MMAP2_IDENTITY, image, big_endian);
	store_u32(bytes + MMAP2_PROTECTION, PROT_READ | PROT_EXEC, big_endian);
	store_u32(bytes + MMAP2_FLAGS, MAP_PRIVATE, big_endian);
	g_strlcpy((char *)bytes + MMAP2_PATH, image->view.path, path_bytes);
	memcpy(bytes + size - trailer_bytes,
	       record_bytes(beside) + record_size(beside) - trailer_bytes, trailer_bytes);
	writer_append(writer, bytes, size);
}
