/*
 * A binary is a file that a recording maps. Its parts (the file, symbols, lines and so on) are
 * loaded on first use, from any thread. The store owns all binaries, and holds one for each pair of
 * path and build id.
 */
#ifndef DECODER_IMAGE_BINARY_H
#define DECODER_IMAGE_BINARY_H

#include "decoder/image/dwarf/inlines.h"
#include "decoder/image/files/finder.h"
#include "decoder/image/symbols/eh_frame.h"
#include "decoder/image/symbols/symbol_map.h"

#include <btplug/recording.h>
#include <support/map.h>

#include <pthread.h>
#include <stdatomic.h>

struct binary {
	struct binary_store *store;
	struct build_id id;
	struct file_range mapped; /* the range that the recording first mapped; size 0 if unknown */
	uint64_t inode;           /* the latest that the recording gave; 0 if unknown */
	uint64_t member_offset;   /* where it lies inside an archive; 0 for a whole file */
	bool was_probed;          /* archive_resolve has looked at it */
	struct symbol_map names;  /* if set, used in place of the ELF symbol table */
	struct bt_binary_status status;
	atomic_uint loaded; /* a bit for each loaded enum part */
	struct elf_file file;
	struct elf_file debug;
	const char *debug_path;
	struct symbols symbols;
	struct lines lines;
	struct inlines inlines;
	eh_functions functions;

	/*
	 * When recordings are merged, the first binary of each build is the canonical binary, and
	 * the others are its aliases. Only the canonical binary loads anything and is in the
	 * store's list. An alias keeps its own recorded path.
	 */
	struct binary *canonical; /* NULL unless this binary is an alias */
	struct binary *next_alias;
	uint64_t anchor;   /* for a kernel image: its anchor symbol's address on that boot */
	const char *label; /* the name to show if another build has the same path; else NULL */
};

struct binary_store {
	atomic_uint holders;
	atomic_bool out_of_memory; /* see binary_store_check */
	pthread_mutex_t lock;
	struct finder finder;
	struct arena arena;
	VEC(struct binary *) all;
	struct map by_name;
	struct map members; /* an archive and an offset to the binary that is stored there */
};

/* Returns NULL on allocation failure. */
struct binary_store *binary_store_new(const char *symfs);

/* These count references. The last release frees the store; releasing NULL does nothing. */
struct binary_store *binary_store_hold(struct binary_store *store);
void binary_store_release(struct binary_store *store);

/* Implements bt_recording_stale_file for the binaries and their debug files. */
const char *binary_store_stale_file(const struct binary_store *store);

/* Implements bt_recording_check. Any thread may set `out_of_memory`, and nothing clears it. */
bool binary_store_check(const struct binary_store *store, struct bt_error *error);

/* Opens an ELF file for a caller that cannot report errors, and notes a failed allocation. */
bool binary_store_try_open(struct binary_store *store, struct elf_file *file, const char *path);

/* Finds or adds the binary with this path and build id. Returns NULL on allocation failure. */
struct binary *binary_store_intern(struct binary_store *store, const char *path,
				   const struct build_id *id);

/* Adds a binary that binary_store_intern will not find. Returns NULL on allocation failure. */
struct binary *binary_store_add(struct binary_store *store, const char *path);

/*
 * Hands a binary its open file, so that no search is made. Call it only while opening a recording.
 */
void binary_give_file(struct binary *binary, const struct elf_file *file, const char *path);

/* Adds a file that the user named. It is opened at once, and is not searched for elsewhere. */
struct binary *binary_store_open(struct binary_store *store, const char *path, bool is_elf,
				 struct bt_error *error);

/* Implements bt_recording_offer. No other thread may be using the store. */
bool binary_store_offer(struct binary_store *store, const char *path);

/* Marks a binary as missing, so that no search is made. Call it only while opening a recording. */
void binary_has_no_file(struct binary *binary, const char *why);

/* Makes a binary an alias of another. Call it before any walk. */
void binary_join(struct binary *alias, struct binary *canonical);

static inline struct binary *binary_canonical(struct binary *binary)
{
	return binary->canonical ? binary->canonical : binary;
}

/* Returns how far above its canonical binary a kernel image was loaded; 0 for other binaries. */
static inline uint64_t binary_shift(struct binary *binary)
{
	return binary->anchor - binary_canonical(binary)->anchor;
}

/*
 * Finds and opens the binary's file, and returns NULL if it is missing. The functions below need a
 * binary that has a file or a symbol map.
 */
const struct elf_file *binary_file(struct binary *binary);

struct binary_symbol {
	const char *name; /* NULL if no symbol covers the address */
	uint64_t start;
	uint64_t end;
};

struct binary_symbol binary_symbol(struct binary *binary, uint64_t link_address);
const char *binary_overload(struct binary *binary, uint64_t link_address);
struct bt_line binary_line(struct binary *binary, uint64_t link_address);
const char *binary_inlined(struct binary *binary, uint64_t link_address,
			   struct bt_source_frames *frames);
void binary_statements(struct binary *binary, const char *file, uint64_t line,
		       address_list *addresses);
const struct eh_function *binary_eh_function(struct binary *binary, uint64_t link_address);

/* Returns all symbols and aliases, demangled. The names do not change afterwards. */
const struct symbols *binary_named_symbols(struct binary *binary);

/* Returns the name with parameters of a symbol from binary_named_symbols. */
const char *binary_signature(struct binary *binary, struct symbol *symbol);

#endif
