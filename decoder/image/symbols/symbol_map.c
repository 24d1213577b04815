#include "decoder/image/symbols/symbol_map.h"

#include "decoder/image/symbols/jitdump.h"

#include <support/util.h>

#include <errno.h>
#include <stdio.h>

enum {
	MAX_LINE = 4096,
	LAST_SYMBOL_SIZE = 4096, /* kallsyms gives no sizes */
};

static void add(struct symbols *symbols, uint64_t start, uint64_t size, bool sized,
		const char *name)
{
	const char *copy = arena_printf(&symbols->names, "%s", name);
	/* An @ in a JIT name is not a symbol version, as in node_modules/@scope/index.js. */
	const bool is_final = strchr(name, '@') != NULL;

	symbols->out_of_memory |= !copy;
	if (copy && start + size > start)
		symbols_add(symbols, (struct symbol){ .start = start,
						      .end = start + size,
						      .raw_name = copy,
						      .name = is_final ? copy : NULL,
						      .sized = sized });
}

/* Skips address 0, which is all that kallsyms shows to an unprivileged reader. */
static void add_kernel_name(struct symbols *symbols, char *line, const struct symbol_map *list,
			    uint64_t *moved)
{
	char *rest;
	const uint64_t address = strtoull(line, &rest, 16);

	if (!address || rest[0] != ' ' || !rest[1] || !strchr("TtWw", rest[1]) || rest[2] != ' ')
		return;
	rest += 3;
	/* Modules are placed independently, so their addresses from another boot are useless. */
	if (*moved && strchr(rest, '['))
		return;
	rest[strcspn(rest, " \t")] = '\0';
	if (list->anchor && !strcmp(rest, list->anchor))
		*moved = list->anchor_address - address;
	add(symbols, address, UINT32_MAX < ~address ? UINT32_MAX : ~address, false, rest);
}

static void add_jit_name(struct symbols *symbols, char *line)
{
	const uint64_t address = strtoull(line, &line, 16), size = strtoull(line, &line, 16);

	if (*line == ' ' && line[1])
		add(symbols, address, size, true, line + 1);
}

static void load_text(struct symbols *symbols, const struct symbol_map *list)
{
	/* The file is read as a stream, because /proc/kallsyms cannot be mapped. */
	const bool exists = is_regular_file(list->path);
	FILE *file = exists ? fopen(list->path, "re") : NULL;
	char line[MAX_LINE];
	uint64_t moved = 0;

	symbols->out_of_memory |= exists && !file && errno == ENOMEM;
	while (file && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "\r\n")] = '\0';
		if (list->format == SYMBOL_MAP_KALLSYMS)
			add_kernel_name(symbols, line, list, &moved);
		else
			add_jit_name(symbols, line);
	}
	if (file)
		fclose(file);
	vec_each(symbol, &symbols->all) {
		symbol->start += moved;
		symbol->end =
			symbol->end + moved > symbol->start ? symbol->end + moved : UINT64_MAX;
	}
}

static void load_jitdump(struct symbols *symbols, const char *path)
{
	struct mapped_file file;
	struct bt_error error;
	struct jitdump dump;
	struct jit_code code;

	if (!file_map(&file, path, &error)) {
		symbols->out_of_memory |= bt_error_code_of(&error) == BT_ERROR_NO_MEMORY;
		return;
	}
	for (jitdump_open(&dump, file_reader(&file)); jitdump_next(&dump, &code);)
		if (code.name)
			add(symbols, code.offset, code.size, true, code.name);
	jitdump_close(&dump);
	file_unmap(&file);
}

void symbol_map_load(struct symbols *symbols, const struct symbol_map *list)
{
	if (list->format == SYMBOL_MAP_JITDUMP)
		load_jitdump(symbols, list->path);
	else
		load_text(symbols, list);
	symbols_normalize(symbols);
	/*
	 * A symbol without a size extends to the next symbol, but not across the unused space after
	 * the kernel or a module.
	 */
	vec_each(symbol, &symbols->all)
		if (!symbol->sized &&
		    symbol->end - symbol->start > LAST_SYMBOL_SIZE * UINT64_C(256))
			symbol->end = symbol->start + LAST_SYMBOL_SIZE;
}
