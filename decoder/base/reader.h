/*
 * A bounds-checked reader of little-endian data. Reading past the end gives zeros and sets
 * `failed`, which stays set, so a parser only needs to check once at the end.
 */
#ifndef DECODER_BASE_READER_H
#define DECODER_BASE_READER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct reader {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct reader reader_of(const void *data, size_t size)
{
	return (struct reader){ data, size, false };
}

/* Consumes `size` bytes and returns them, or returns NULL if fewer are left. */
static inline const uint8_t *read_bytes(struct reader *reader, uint64_t size)
{
	const uint8_t *bytes = reader->at;

	if (reader->failed || size > reader->left) {
		reader->failed = true;
		reader->left = 0;
		return NULL;
	}
	reader->at += size;
	reader->left -= size;
	return bytes;
}

static inline const uint8_t *read_array(struct reader *reader, uint64_t count, size_t item_size)
{
	uint64_t size;

	return read_bytes(reader,
			  __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* Consumes `size` bytes and returns a reader of them. Both readers fail if fewer are left. */
static inline struct reader read_part(struct reader *reader, uint64_t size)
{
	const uint8_t *bytes = read_bytes(reader, size);

	return (struct reader){ bytes, bytes ? size : 0, !bytes };
}

static inline struct reader reader_slice(struct reader whole, uint64_t offset, uint64_t size)
{
	read_bytes(&whole, offset);
	return read_part(&whole, size);
}

static inline uint64_t read_unsigned(struct reader *reader, size_t size)
{
	const uint8_t *bytes = read_bytes(reader, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline uint8_t read_u8(struct reader *reader)
{
	return (uint8_t)read_unsigned(reader, 1);
}

static inline uint16_t read_u16(struct reader *reader)
{
	return (uint16_t)read_unsigned(reader, 2);
}

static inline uint32_t read_u32(struct reader *reader)
{
	return (uint32_t)read_unsigned(reader, 4);
}

static inline int32_t read_i32(struct reader *reader)
{
	return (int32_t)read_u32(reader);
}

static inline uint64_t read_u64(struct reader *reader)
{
	return read_unsigned(reader, 8);
}

static inline uint64_t read_leb128(struct reader *reader, bool is_signed)
{
	uint64_t value = 0;
	unsigned shift = 0;
	uint8_t byte;

	do {
		byte = read_u8(reader);
		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 64);
	return is_signed && shift < 64 && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

/* Consumes a NUL-terminated string. If the data ends first, fails and returns "". */
static inline const char *read_string(struct reader *reader)
{
	const size_t length = reader->left ? strnlen((const char *)reader->at, reader->left) : 0;
	const uint8_t *bytes = read_bytes(reader, length + 1);

	return bytes ? (const char *)bytes : "";
}

#endif
