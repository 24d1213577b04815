#include "decoder/image/symbols/jitdump.h"

enum {
	MAGIC = 0x4a695444,
	FLAG_TSC = 1,
	RECORD_HEADER_SIZE = 16,
	CODE_LOAD = 0,
	CODE_MOVE = 1,
};

bool jitdump_open(struct jitdump *dump, struct reader file)
{
	struct reader header = file;
	const uint32_t magic = read_u32(&header), size = (read_u32(&header), read_u32(&header));

	read_bytes(&header, 20); /* elf_mach, padding, pid and timestamp */
	*dump = (struct jitdump){ .base = file.at,
				  .rest = file,
				  .counts_ticks = read_u64(&header) & FLAG_TSC };
	read_bytes(&dump->rest, magic == MAGIC && !header.failed ? size : UINT64_MAX);
	return !dump->rest.failed;
}

static bool read_load(struct jitdump *dump, struct reader body, struct jit_code *code)
{
	const uint8_t *bytes;
	uint64_t index;

	code->address = read_u64(&body);
	code->size = read_u64(&body);
	index = read_u64(&body);
	code->name = read_string(&body);
	bytes = read_bytes(&body, code->size);
	if (!bytes)
		return false;
	code->offset = (uint64_t)(bytes - dump->base);
	dump->out_of_memory |= !map_put(&dump->by_index, index, code->size, code->offset);
	return true;
}

static bool read_move(const struct jitdump *dump, struct reader body, struct jit_code *code)
{
	read_u64(&body); /* the old address */
	code->address = read_u64(&body);
	code->size = read_u64(&body);
	code->offset = map_get(&dump->by_index, read_u64(&body), code->size);
	code->name = NULL;
	return !body.failed && code->offset;
}

bool jitdump_next(struct jitdump *dump, struct jit_code *code)
{
	while (dump->rest.left) {
		const uint8_t *start = dump->rest.at;
		const uint32_t type = read_u32(&dump->rest), size = read_u32(&dump->rest);
		struct reader body;

		dump->last_record = (uint64_t)(start - dump->base);
		code->time = read_u64(&dump->rest);
		body = read_part(&dump->rest, (uint64_t)size - RECORD_HEADER_SIZE);
		read_bytes(&body, 16); /* pid, tid, and vma, which repeats the code's address */
		if ((type == CODE_LOAD ? read_load(dump, body, code)
				       : type == CODE_MOVE && read_move(dump, body, code)) &&
		    code->address + code->size > code->address)
			return true;
	}
	return false;
}

void jitdump_close(struct jitdump *dump)
{
	map_free(&dump->by_index);
}
