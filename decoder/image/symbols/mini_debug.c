#include "decoder/image/symbols/mini_debug.h"

#include <lzma.h>

enum {
	MAX_SIZE = 256 << 20, /* limits the result, and the decoder's own memory */
	STEP = 1 << 16,
};

static lzma_ret unpack(struct mini_debug *mini, const Elf_Data *packed)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_SIZE, 0);

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (status == LZMA_OK && mini->bytes.count < MAX_SIZE) {
		if (!vec_reserve(&mini->bytes, STEP)) {
			status = LZMA_MEM_ERROR;
			break;
		}
		stream.next_out = mini->bytes.items + mini->bytes.count;
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		mini->bytes.count = stream.total_out;
	}
	lzma_end(&stream);
	return status;
}

bool mini_debug_open(struct mini_debug *mini, const struct elf_file *binary)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(binary, ".gnu_debugdata", &header);
	const Elf_Data *packed = section ? elf_rawdata(section, NULL) : NULL;
	lzma_ret status;

	*mini = (struct mini_debug){ 0 };
	if (!packed || !packed->d_buf)
		return !section || !libelf_ran_out_of_memory();
	status = unpack(mini, packed);
	if (status == LZMA_STREAM_END && mini->bytes.count > SELFMAG &&
	    !memcmp(mini->bytes.items, ELFMAG, SELFMAG))
		mini->file.elf = elf_memory((char *)mini->bytes.items, mini->bytes.count);
	if (mini->file.elf)
		return true;
	vec_free(&mini->bytes);
	return status != LZMA_MEM_ERROR && !libelf_ran_out_of_memory();
}

void mini_debug_close(struct mini_debug *mini)
{
	elf_file_close(&mini->file);
	vec_free(&mini->bytes);
}
