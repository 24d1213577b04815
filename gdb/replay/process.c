#include "gdb/replay/process.h"

#include "gdb/replay/fake_addresses.h"

#include <support/util.h>

#include <elf.h>
#include <limits.h>

enum {
	MAX_ORDERED_LIBRARIES = 2048
};

/* The public parts of the dynamic linker's r_debug and link_map. */
struct debug_head {
	uint64_t version;
	uint64_t first;
	uint64_t breakpoint;
	uint64_t state;
	uint64_t interpreter;
};

struct library {
	uint64_t bias;
	uint64_t name;
	uint64_t dynamic;
	uint64_t next;
	uint64_t previous;
};

bool find_program(const struct bt_space *space, struct bt_module *program)
{
	for (size_t cursor = 0; bt_space_next_module(space, &cursor, program);)
		if (program->is_program)
			return true;
	return false;
}

bool process_owns(const struct process *process, const struct bt_space *space)
{
	struct bt_module program;

	return space == process->space ||
	       (process->space && find_program(space, &program) &&
		program.path == process->program.path && program.bias == process->program.bias);
}

/* Makes the path absolute, because the user can change GDB's working directory. */
static void add_path(struct text *text, const char *path)
{
	char absolute[PATH_MAX];

	text_add(text, *path && *path != '/' && realpath(path, absolute) ? absolute : path);
}

/* Appends an entry to the link map, links it to `previous`, and returns its target address. */
static uint64_t add_library(struct text *map, const struct bt_module *module, const char *path,
			    uint64_t previous)
{
	static const char padding[2 * sizeof(uint64_t)];
	const uint64_t address = LINK_MAP_ADDRESS + map->bytes.count;
	const struct library library = { module->bias, address + sizeof(library), module->dynamic,
					 0, previous };

	text_add_bytes(map, (const char *)&library, sizeof(library));
	add_path(map, path);
	text_add_bytes(map, padding, sizeof(padding) - map->bytes.count % sizeof(uint64_t));
	if (previous && !map->failed)
		memcpy(map->bytes.items + (previous - LINK_MAP_ADDRESS) +
			       offsetof(struct library, next),
		       &address, sizeof(address));
	return address;
}

static void add_auxv(struct text *auxv, uint64_t type, uint64_t value)
{
	text_add_bytes(auxv, (const char *)(const uint64_t[]){ type, value }, 2 * sizeof(uint64_t));
}

struct load_order {
	uint64_t dynamic[MAX_ORDERED_LIBRARIES]; /* the address of each library's dynamic section */
	size_t count;
};

static bool read_recorded(struct bt_values *values, uint64_t address, void *bytes, size_t size)
{
	return address && bt_values_read(values, address, size, bytes, NULL) == size;
}

/* Reads the dynamic linker's own list, as it was at the end. */
static void read_load_order(struct bt_values *values, uint64_t debug_slot, struct load_order *order)
{
	const uint64_t moment = bt_values_moment(values);
	struct library library;
	struct debug_head head;
	uint64_t address;

	bt_values_restore(values, BT_MOMENT_END);
	if (read_recorded(values, debug_slot, &address, sizeof(address)) &&
	    read_recorded(values, address, &head, sizeof(head)))
		for (address = head.first;
		     order->count < MAX_ORDERED_LIBRARIES &&
		     read_recorded(values, address, &library, sizeof(library));
		     address = library.next)
			order->dynamic[order->count++] = library.dynamic;
	bt_values_restore(values, moment);
}

struct ranked_module {
	size_t rank;
	struct bt_module module;
};

static int by_rank(const void *left, const void *right)
{
	const struct ranked_module *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(a->rank, b->rank)
				  : COMPARE(a->module.bias, b->module.bias);
}

/*
 * Lists the libraries in the order of their loading, where values show that. Newer GDBs find a
 * library's thread-local storage by its place in the list.
 */
static void add_libraries(struct process *process, struct bt_values *values)
{
	uint64_t last = add_library(&process->link_map, &process->program, "", 0);
	VEC(struct ranked_module) libraries = { 0 };
	struct load_order order = { .count = 0 };
	struct bt_module module;

	if (values)
		read_load_order(values, process->program.debug_slot, &order);
	for (size_t cursor = 0; bt_space_next_module(process->space, &cursor, &module);) {
		size_t rank = 0;

		while (rank < order.count && order.dynamic[rank] != module.dynamic)
			rank++;
		if (module.is_interpreter)
			add_auxv(&process->auxv, AT_BASE, module.bias);
		if (!module.is_program && module.is_x86_64)
			process->link_map.failed |=
				!vec_push(&libraries, (struct ranked_module){ rank, module });
	}
	vec_sort(&libraries, by_rank);
	vec_each(library, &libraries)
		last = add_library(&process->link_map, &library->module, library->module.path,
				   last);
	vec_free(&libraries);
}

bool process_describe(struct process *process, const struct bt_space *space,
		      struct bt_values *values)
{
	const struct debug_head head = { .version = 1, .first = LINK_MAP_ADDRESS + sizeof(head) };
	const struct bt_module *program = &process->program;

	process_free(process);
	process->space = space;
	find_program(space, &process->program);
	add_path(&process->path, program->path);
	/* Without AT_PAGESZ, GDB assumes uClinux, where all inferiors share one address space. */
	add_auxv(&process->auxv, AT_PAGESZ, 4096);
	add_auxv(&process->auxv, AT_ENTRY, program->entry);
	add_auxv(&process->auxv, AT_PHDR, program->headers);
	add_auxv(&process->auxv, AT_PHENT, sizeof(Elf64_Phdr));
	add_auxv(&process->auxv, AT_PHNUM, program->header_count);
	text_add_bytes(&process->link_map, (const char *)&head, sizeof(head));
	add_libraries(process, values);
	add_auxv(&process->auxv, AT_NULL, 0);
	return !process->path.failed && !process->auxv.failed && !process->link_map.failed;
}

void process_free(struct process *process)
{
	text_free(&process->path);
	text_free(&process->auxv);
	text_free(&process->link_map);
	*process = (struct process){ 0 };
}

static size_t read_part(const void *block, size_t block_size, uint64_t offset, void *bytes,
			size_t size)
{
	if (offset >= block_size)
		return 0;
	size = MIN(size, block_size - offset);
	memcpy(bytes, (const char *)block + offset, size);
	return size;
}

size_t process_read_link_map(const struct process *process, uint64_t address, void *bytes,
			     size_t size)
{
	const uint64_t head = LINK_MAP_ADDRESS, slot = process->program.debug_slot;
	size_t got = read_part(process->link_map.bytes.items, process->link_map.bytes.count,
			       address - head, bytes, size);

	if (!got && slot)
		got = read_part(&head, sizeof(head), address - slot, bytes, size);
	return got;
}
