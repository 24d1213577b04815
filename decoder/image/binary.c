#include "decoder/image/binary.h"

#include <support/util.h>

#include <elfutils/libdwelf.h>

enum part {
	PART_FILE = 1 << 0,
	PART_DEBUG = 1 << 1,
	PART_SYMBOLS = 1 << 2,
	PART_LINES = 1 << 3,
	PART_EH_FRAME = 1 << 4,
	PART_OVERLOADS = 1 << 5,
};

struct binary_store *binary_store_new(const char *symfs)
{
	struct binary_store *store = calloc(1, sizeof(*store));

	if (!store)
		return NULL;
	store->holders = 1;
	pthread_mutex_init(&store->lock, NULL);
	if (!symfs || (store->finder.symfs = arena_printf(&store->arena, "%s", symfs)))
		return store;
	binary_store_release(store);
	return NULL;
}

struct binary_store *binary_store_hold(struct binary_store *store)
{
	store->holders++;
	return store;
}

void binary_store_release(struct binary_store *store)
{
	if (!store || --store->holders)
		return;
	vec_each(each, &store->all) {
		struct binary *binary = *each;

		vec_free(&binary->functions);
		inlines_free(&binary->inlines);
		lines_free(&binary->lines);
		symbols_free(&binary->symbols);
		elf_file_close(&binary->debug);
		elf_file_close(&binary->file);
	}
	vec_free(&store->all);
	map_free(&store->by_name);
	map_free(&store->members);
	finder_free(&store->finder);
	arena_free(&store->arena);
	pthread_mutex_destroy(&store->lock);
	free(store);
}

const char *binary_store_stale_file(const struct binary_store *store)
{
	vec_each(each, &store->all) {
		const struct binary *binary = *each;
		const char *companion;

		if (file_was_overwritten(&binary->file.file, binary->status.path))
			return binary->status.path;
		if (file_was_overwritten(&binary->debug.file, binary->debug_path))
			return binary->debug_path;
		if ((companion = dwarf_store_stale_file(&binary->lines.store)))
			return companion;
	}
	return NULL;
}

bool binary_store_check(const struct binary_store *store, struct bt_error *error)
{
	return (!store->out_of_memory && !store->finder.out_of_memory) || bt_fail_no_memory(error);
}

bool binary_store_try_open(struct binary_store *store, struct elf_file *file, const char *path)
{
	struct bt_error error;

	if (elf_file_open(file, path, &error))
		return true;
	if (bt_error_code_of(&error) == BT_ERROR_NO_MEMORY)
		store->out_of_memory = true;
	return false;
}

struct binary *binary_store_add(struct binary_store *store, const char *path)
{
	struct binary *binary = arena_alloc(&store->arena, sizeof(*binary));

	if (!binary)
		return NULL;
	binary->store = store;
	binary->status.recorded_path = arena_printf(&store->arena, "%s", path);
	return binary->status.recorded_path && vec_push(&store->all, binary) ? binary : NULL;
}

struct binary *binary_store_intern(struct binary_store *store, const char *path,
				   const struct build_id *id)
{
	const uint64_t hash = hash_text(path);

	/* The second key tells apart the binaries whose paths have the same hash. */
	for (uint64_t alias = 0;; alias++) {
		struct binary *binary = (struct binary *)map_get(&store->by_name, hash, alias);

		if (!binary) {
			binary = binary_store_add(store, path);
			if (!binary || !map_put(&store->by_name, hash, alias, (uintptr_t)binary))
				return NULL;
			binary->id = *id;
			return binary;
		}
		if (!strcmp(binary->status.recorded_path, path) && build_id_equal(&binary->id, id))
			return binary;
	}
}

void binary_give_file(struct binary *binary, const struct elf_file *file, const char *path)
{
	binary->file = *file;
	binary->status.state = BT_BINARY_FOUND;
	binary->status.path = path;
	binary->loaded = PART_FILE;
}

struct binary *binary_store_open(struct binary_store *store, const char *path, bool is_elf,
				 struct bt_error *error)
{
	struct binary *binary = binary_store_add(store, path);

	if (!binary) {
		bt_fail_no_memory(error);
		return NULL;
	}
	if (is_elf ? !elf_file_open(&binary->file, path, error)
		   : !file_map(&binary->file.file, path, error))
		return NULL;
	binary_give_file(binary, &binary->file, binary->status.recorded_path);
	return binary;
}

void binary_has_no_file(struct binary *binary, const char *why)
{
	binary->status.problem = why;
}

void binary_join(struct binary *alias, struct binary *canonical)
{
	elf_file_close(&alias->file);
	alias->loaded = 0;
	alias->names = canonical->names;
	alias->canonical = canonical;
	alias->next_alias = canonical->next_alias;
	canonical->next_alias = alias;
}

/* Returns the next alias that was recorded at another path, or NULL. */
static const struct binary *next_alias_elsewhere(const struct binary *binary)
{
	const struct binary *alias = binary->next_alias;

	while (alias && !strcmp(alias->status.recorded_path, binary->status.recorded_path))
		alias = alias->next_alias;
	return alias;
}

/* The build may be on this machine at a path that only an alias has recorded. */
static const char *open_as_alias(struct binary *binary)
{
	const struct binary *alias = binary;
	const char *path = NULL;
	struct bt_error ignored;

	while (!path && (alias = next_alias_elsewhere(alias)))
		path = finder_open(&binary->store->finder, alias->status.recorded_path, &alias->id,
				   NULL, &binary->file, &ignored);
	return path;
}

static void find_file(struct binary *binary)
{
	struct bt_binary_status *status = &binary->status;
	struct bt_error problem;

	if (status->problem) {
		status->state = BT_BINARY_MISSING;
		return;
	}
	status->is_file = finder_names_file(status->recorded_path);
	status->path = finder_open(&binary->store->finder, status->recorded_path, &binary->id,
				   &binary->mapped, &binary->file, &problem);
	if (!status->path)
		status->path = open_as_alias(binary);
	status->state = status->path ? BT_BINARY_FOUND : BT_BINARY_MISSING;
	if (!status->path)
		status->problem = arena_printf(&binary->store->arena, "%s", problem.message);
	if (!status->path && !status->problem) {
		status->problem = "out of memory";
		binary->store->out_of_memory = true;
	}
}

static void borrow_file(struct binary *alias)
{
	alias->file = alias->canonical->file;
	alias->status.state = alias->canonical->status.state;
	alias->status.path = alias->canonical->status.path;
}

/* The copy that was found may be stripped, while the copy at an alias's path is not. */
static const char *open_debug_file(struct binary *binary, const char *section)
{
	struct finder *finder = &binary->store->finder;
	const struct binary *alias = binary;
	const char *path = finder_open_debug(finder, &binary->file, binary->status.path, section,
					     &binary->debug);

	while (!path && (alias = next_alias_elsewhere(alias)))
		path = finder_open_debug_of_copy(finder, &binary->file, alias->status.recorded_path,
						 section, &binary->debug);
	return path;
}

/*
 * Looks for a debug file with lines, and then for one with only symbols, as a build without -g
 * leaves.
 */
static void find_debug_file(struct binary *binary)
{
	static const char *const wanted[] = { ".debug_line", ".symtab" };
	const struct bt_error *failure = &binary->store->finder.downloader.failure;
	GElf_Shdr header;

	for (size_t i = 0; binary->file.elf && !binary->debug_path && i < ARRAY_SIZE(wanted); i++) {
		if (elf_file_section(&binary->file, wanted[i], &header))
			return;
		binary->debug_path = open_debug_file(binary, wanted[i]);
		if (!binary->debug_path && binary->file.id.size && *failure->message)
			binary->status.debug_problem = failure->message;
	}
}

static void load_lines(struct binary *binary)
{
	GElf_Word checksum;

	binary->lines.store = (struct dwarf_store){
		.finder = &binary->store->finder,
		.neighbours = { binary->debug_path, binary->status.path,
				binary->status.recorded_path },
	};
	lines_load(&binary->lines, binary->debug.elf ? &binary->debug : &binary->file);
	if (binary->file.elf && !binary->debug.elf && !binary->lines.dwarf)
		binary->status.missing_debug_file =
			dwelf_elf_gnu_debuglink(binary->file.elf, &checksum);
}

static void load(struct binary *binary, enum part part)
{
	switch (part) {
	case PART_FILE:
		(binary->canonical ? borrow_file : find_file)(binary);
		break;
	case PART_DEBUG:
		find_debug_file(binary);
		break;
	case PART_SYMBOLS:
		if (binary->names.format)
			symbol_map_load(&binary->symbols, &binary->names);
		else
			symbols_load(&binary->symbols, &binary->file, &binary->debug);
		break;
	case PART_OVERLOADS:
		symbols_mark_overloads(&binary->symbols);
		break;
	case PART_LINES:
		load_lines(binary);
		break;
	case PART_EH_FRAME:
		if (!eh_frame_load(&binary->functions, &binary->file))
			binary->store->out_of_memory = true;
		break;
	}
}

/* Passes the failures of a binary's parts on to its status and the store. The lock must be held. */
static void note_failures(struct binary *binary)
{
	if (unlikely(binary->symbols.out_of_memory || binary->lines.store.out_of_memory))
		binary->store->out_of_memory = true;
	if (unlikely(binary->lines.store.fault))
		binary->status.debug_fault = binary->lines.store.fault;
}

static void unlock_store(struct binary *binary)
{
	note_failures(binary);
	pthread_mutex_unlock(&binary->store->lock);
}

static void ensure_loaded(struct binary *binary, enum part part)
{
	if (likely(atomic_load_explicit(&binary->loaded, memory_order_acquire) & part))
		return;
	pthread_mutex_lock(&binary->store->lock);
	if (!(binary->loaded & part))
		load(binary, part);
	/* The failure must be visible before another thread can use the incomplete part. */
	note_failures(binary);
	binary->loaded |= part;
	pthread_mutex_unlock(&binary->store->lock);
}

const struct elf_file *binary_file(struct binary *binary)
{
	if (unlikely(binary->canonical))
		ensure_loaded(binary->canonical, PART_FILE);
	ensure_loaded(binary, PART_FILE);
	return binary->status.state == BT_BINARY_FOUND ? &binary->file : NULL;
}

/*
 * Gives a missing binary its file. Nothing needs reloading, because a binary with neither a file
 * nor a symbol map has loaded no other part.
 */
static bool take_offer(struct binary *binary, const char *path)
{
	const char *kept = arena_printf(&binary->store->arena, "%s", path);

	if (!kept)
		binary->store->out_of_memory = true;
	if (!kept || !binary_store_try_open(binary->store, &binary->file, path))
		return false;
	binary->status = (struct bt_binary_status){ BT_BINARY_FOUND, binary->status.recorded_path,
						    kept, .is_file = true };
	for (struct binary *alias = binary->next_alias; alias; alias = alias->next_alias)
		borrow_file(alias);
	return true;
}

bool binary_store_offer(struct binary_store *store, const char *path)
{
	struct elf_file file;
	bool taken = false;

	if (!binary_store_try_open(store, &file, path))
		return false;
	vec_each(each, &store->all)
		if (file.id.size && build_id_equal(&(*each)->id, &file.id) &&
		    !(*each)->names.format && elf_file_has_code(&file) && !binary_file(*each))
			taken |= take_offer(*each, path);
	elf_file_close(&file);
	return taken;
}

/* Loads the symbols, and returns the canonical binary, which holds them. */
static struct binary *ensure_symbols(struct binary *binary)
{
	binary = binary_canonical(binary);
	ensure_loaded(binary, PART_DEBUG);
	ensure_loaded(binary, PART_SYMBOLS);
	return binary;
}

struct binary_symbol binary_symbol(struct binary *binary, uint64_t link_address)
{
	const uint64_t shift = binary_shift(binary);
	struct symbol *symbol;
	const char *name;

	binary = ensure_symbols(binary);
	symbol = symbols_find(&binary->symbols, link_address - shift);
	if (!symbol)
		return (struct binary_symbol){ 0 };
	pthread_mutex_lock(&binary->store->lock);
	name = symbol_name(&binary->symbols, symbol);
	unlock_store(binary);
	return (struct binary_symbol){ name, symbol->start + shift, symbol->end + shift };
}

const char *binary_signature(struct binary *binary, struct symbol *symbol)
{
	const char *signature;

	binary = binary_canonical(binary);
	pthread_mutex_lock(&binary->store->lock);
	signature = symbol_signature(&binary->symbols, symbol);
	unlock_store(binary);
	return signature;
}

const char *binary_overload(struct binary *binary, uint64_t link_address)
{
	const uint64_t shift = binary_shift(binary);
	struct symbol *symbol;

	binary = ensure_symbols(binary);
	symbol = symbols_find(&binary->symbols, link_address - shift);
	if (!symbol || !starts_with(symbol->raw_name, "_Z"))
		return NULL;
	ensure_loaded(binary, PART_OVERLOADS);
	return symbol->is_overloaded ? binary_signature(binary, symbol) : NULL;
}

const struct symbols *binary_named_symbols(struct binary *binary)
{
	binary = ensure_symbols(binary);
	pthread_mutex_lock(&binary->store->lock);
	vec_each(symbol, &binary->symbols.all)
		symbol_name(&binary->symbols, symbol);
	vec_each(symbol, &binary->symbols.aliases)
		symbol_name(&binary->symbols, symbol);
	unlock_store(binary);
	return &binary->symbols;
}

/* Loads the lines and locks the store. Returns the canonical binary, which holds the lines. */
static struct binary *lock_lines(struct binary *binary)
{
	binary = binary_canonical(binary);
	ensure_loaded(binary, PART_DEBUG);
	ensure_loaded(binary, PART_LINES);
	pthread_mutex_lock(&binary->store->lock);
	return binary;
}

struct bt_line binary_line(struct binary *binary, uint64_t link_address)
{
	struct bt_line line;

	binary = lock_lines(binary);
	line = lines_find(&binary->lines, link_address);
	unlock_store(binary);
	return line;
}

const char *binary_inlined(struct binary *binary, uint64_t link_address,
			   struct bt_source_frames *frames)
{
	const char *name;

	binary = lock_lines(ensure_symbols(binary));
	name = inlines_find(&binary->inlines, &binary->lines, &binary->symbols, link_address,
			    frames);
	unlock_store(binary);
	return name;
}

void binary_statements(struct binary *binary, const char *file, uint64_t line,
		       address_list *addresses)
{
	binary = lock_lines(binary);
	lines_statements(&binary->lines, file, line, addresses);
	unlock_store(binary);
}

const struct eh_function *binary_eh_function(struct binary *binary, uint64_t link_address)
{
	binary = binary_canonical(binary);
	ensure_loaded(binary, PART_EH_FRAME);
	return eh_frame_find(&binary->functions, link_address);
}
