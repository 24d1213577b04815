/*
 * The format of the undo log, which the software recorder writes and decoder/values/ reads. The
 * log lies in the recorded process's own address space, so a stopped process and a stored image
 * are read alike. docs/formats.md describes both. This header needs no C library.
 */
#ifndef SUPPORT_VALUE_LOG_H
#define SUPPORT_VALUE_LOG_H

#include <stdint.h>

#define VALUE_ROOT_MAGIC UINT64_C(0x746f6f7270746276)  /* "vbtproot" */
#define VALUE_IMAGE_MAGIC UINT64_C(0x67616d6970746276) /* "vbtpimag" */

enum {
	VALUE_FORMAT_VERSION = 1,
	VALUE_PAGE = 4096,
	VALUE_CHUNK = 128 << 10,
	VALUE_ADDRESS_BYTES = 6,
	VALUE_MAX_THREADS = 1 << 17,
	VALUE_MAX_EXTENT = 1 << 20,
};

/* A thread's state is an array of 8-byte words. These are their indexes. */
enum value_word {
	WORD_GENERAL, /* 16 words, in the order of the instruction encoding */
	WORD_FS_BASE = 16,
	WORD_GS_BASE,
	WORD_DIRECTION, /* 1 or -1 */
	WORD_ZERO,      /* always 0, for a sum that lacks a term */
	WORD_RIP,
	WORD_SSE_ROUNDING,
	WORD_X87_ROUNDING,
	WORD_X87_CONDITION,
	WORD_X87_TOP,
	WORD_X87_TAGS, /* a byte for each physical register, 0 if it is empty */
	WORD_TID,      /* 0 if there is no thread */
	/*
	 * A stint is a thread's history from one pause of its trace to the next. This word is a
	 * time just before the current stint began, or 0 while the thread is not being traced.
	 */
	WORD_STINT,
	WORD_X87 = 32, /* 8 doubles, by physical register */
	WORD_YMM = 40, /* 16 registers of 4 words */
	WORD_COUNT = 104,
};

enum value_op_kind {
	OP_CONTINUE,         /* begins a record in the middle of an instruction */
	OP_INSN,             /* the instruction at `constant` begins */
	OP_REGISTER,         /* data: the old value, which is zero-extended to `size` */
	OP_REGISTER_SUM,     /* the old value is the sum */
	OP_INDEXED_REGISTER, /* data: the old value, then a 2-byte offset that replaces `target` */
	OP_STORE,        /* data: the old bytes, then their address, or 0 if nothing was stored */
	OP_STORE_AT_SUM, /* data: the old bytes, whose address is the sum */
	OP_KIND_COUNT,
	OP_FIRST = 0x80, /* a flag: the operation is the first of its record */
};

/*
 * One effect of a block of code. The sum is words[base] + words[index] * scale + constant, in the
 * state just after the effect.
 */
struct value_op {
	uint8_t kind;
	uint8_t size;      /* of the register or the store */
	uint8_t data_size; /* in the record */
	uint8_t base;
	uint8_t index;
	int8_t scale;
	uint16_t target; /* the register's offset in bytes */
	uint64_t constant;
};

/*
 * A chunk is a 4-byte count of the bytes that follow, and then records. A record ends with a
 * 4-byte tag, so chunks are read backward. The tag of an event is VALUE_EVENT_TAG. Any other record
 * holds the data of consecutive operations, and its tag names the last of them.
 */
#define VALUE_EVENT_TAG UINT32_MAX

/* `completes` says that the record's last instruction ran to its end, as the trace counts it. */
static inline uint32_t value_tag(uint32_t last_op, uint32_t completes)
{
	return last_op << 1 | completes;
}

enum value_event_kind {
	EVENT_SWITCH,    /* earlier records belong to the thread slot `address` */
	EVENT_REGISTERS, /* `size` old bytes of the thread's state, at the offset `address` */
	EVENT_STINT,     /* `address` is the old WORD_STINT */
	EVENT_LEAVE,     /* a signal or the debugger is about to divert the thread */
	EVENT_ENTER,     /* the thread enters the system call `number` */
	EVENT_BYTES,     /* `size` old bytes of memory */
	EVENT_UNKNOWN,   /* the memory was unknown before */
	EVENT_UNMAPPED,  /* whole pages were unmapped before, or were private and are unknown */
	EVENT_ZEROS,     /* whole pages were private and zero before */
	EVENT_SHARED,    /* whole pages were shared before */
	EVENT_KIND_COUNT
};

/* All but the last equal a value of enum bt_writer_kind. */
enum value_writer {
	WRITER_SYSCALL = 1,
	WRITER_SIGNAL,
	WRITER_DEBUGGER,
	WRITER_KERNEL,
	WRITER_NONE, /* the event only preserves memory */
};

/* Follows the old bytes, for the kinds that have them. */
struct value_event {
	uint64_t address;
	uint64_t size;
	uint16_t number; /* of the system call or signal that writes */
	uint8_t kind;
	uint8_t writer;
	uint32_t tag;
};

struct value_thread {
	uint64_t slot; /* from 1; a slot is used again after its thread has ended */
	uint64_t words[WORD_COUNT];
};

enum value_region_kind {
	REGION_ANONYMOUS,
	REGION_FILE,
	REGION_CODE, /* of a file, and not writable */
	REGION_SHARED,
};

struct value_region {
	uint64_t address;
	uint64_t size;
	uint64_t kind;
};

struct value_array {
	uint64_t address;
	uint64_t count;
};

enum value_root_flag {
	ROOT_IS_STOPPED = 1 << 0, /* without this, the rest is out of date */
	ROOT_HAS_ASYNC_IO = 1 << 1,
};

struct value_root {
	uint64_t magic;
	uint32_t version;
	uint32_t flags;
	uint64_t time; /* later than all of the history that the log covers, and unique */
	uint32_t pid;
	uint32_t slot;           /* of the thread that the last record belongs to */
	struct value_array ring; /* of chunks */
	uint64_t chunks_begun;   /* chunk N is at N modulo the ring's count */
	struct value_array ops;
	struct value_array threads;
	struct value_array regions; /* the readable memory, by address */
};

/* An image is this header, and then extents in any order that do not overlap. */
struct value_image {
	uint64_t magic;
	uint32_t version;
	uint32_t pid;
	uint64_t root;
	uint64_t size; /* of the extents, with their data */
	/* CRC-32s. Both are 0 in the recorder's temporary files. */
	uint32_t extents_checksum;
	uint32_t header_checksum; /* of the members before it */
};

enum value_encoding {
	ENCODING_ZEROS,
	ENCODING_RAW,
	ENCODING_ZSTD,
};

/* Its data follows. Only zeros can be larger than VALUE_MAX_EXTENT. */
struct value_extent {
	uint64_t address;
	uint64_t size;
	uint32_t encoding;
	uint32_t data_size;
};

#endif
