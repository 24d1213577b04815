/*
 * A binary is a file that a recording maps. Each of its parts is read when
 * first asked for, from any thread. The store owns them all, and holds one
 * binary for each path and build id.
 */
#ifndef DECODER_IMAGE_BINARY_H
#define DECODER_IMAGE_BINARY_H

#include "decoder/image/eh_frame.h"
#include "decoder/image/finder.h"
#include "decoder/image/inlines.h"
#include "decoder/image/symbol_map.h"

#include <btplug/recording.h>
#include <support/map.h>

#include <pthread.h>
#include <stdatomic.h>

struct binary {
	struct binary_store *store;
	struct build_id id;
	struct file_range mapped; /* what the recording first mapped of it; size 0 if unknown */
	uint64_t inode;           /* that the recording last gave; 0 if unknown */
	struct symbol_map names;  /* stands in for its symbol table */
	struct bt_binary_status status;
	atomic_uint loaded; /* enum part */
	struct elf_file file;
	struct elf_file debug;
	const char *debug_path;
	struct symbols symbols;
	struct lines lines;
	struct inlines inlines;
	eh_functions functions;

	/*
	 * Where recordings are merged, the binaries of one build are twins of the first, which
	 * alone reads anything and is in the store's list. A twin keeps its own recorded path.
	 */
	struct binary *canonical; /* NULL unless this is a twin */
	struct binary *next_alias;
	uint64_t anchor;   /* of a kernel image: where one of its symbols lay on that boot */
	const char *label; /* its name, if another build has the same path; else NULL */
};

struct binary_store {
	atomic_uint holders;
	atomic_bool out_of_memory; /* see binary_store_check */
	pthread_mutex_t lock;
	struct finder finder;
	struct arena arena;
	VEC(struct binary *) all;
	struct map by_name;
};

/* NULL if memory is short. */
struct binary_store *binary_store_new(const char *symfs);

/* It lasts until its last holder has let go. Releasing NULL does nothing. */
struct binary_store *binary_store_hold(struct binary_store *store);
void binary_store_release(struct binary_store *store);
/* Implements bt_recording_stale_file for the binaries and their debug files. */
const char *binary_store_stale_file(const struct binary_store *store);

/* Implements bt_recording_check. Any thread may set `out_of_memory`, and nothing clears it. */
bool binary_store_check(const struct binary_store *store, struct bt_error *error);

/* Opens an ELF file for a caller that cannot report errors, and notes a failed allocation. */
bool binary_store_try_open(struct binary_store *store, struct elf_file *file, const char *path);

/* NULL if memory is short. */
struct binary *binary_store_intern(struct binary_store *store, const char *path,
				   const struct build_id *id);

/* A file that the user named: it is opened at once, and not looked for elsewhere. */
struct binary *binary_store_open(struct binary_store *store, const char *path, bool is_elf,
				 struct bt_error *error);

/* As bt_recording_offer. Nothing else may be using the store. */
bool binary_store_offer(struct binary_store *store, const char *path);

/* While the recording is opened: there is no point in looking for this one. */
void binary_has_no_file(struct binary *binary, const char *why);

/* Before any walk: makes a binary the twin of another. */
void binary_join(struct binary *alias, struct binary *canonical);

static inline struct binary *binary_canonical(struct binary *binary)
{
	return binary->canonical ? binary->canonical : binary;
}

/* How far above its original a kernel image lay; 0 for all else. */
static inline uint64_t binary_shift(struct binary *binary)
{
	return binary->anchor - binary_canonical(binary)->anchor;
}

/* NULL if the binary is missing. The functions below need one that is not, or that has a list of
 * names. */
const struct elf_file *binary_file(struct binary *binary);

struct binary_symbol {
	const char *name; /* NULL if there is none */
	uint64_t start;
	uint64_t end;
};

struct binary_symbol binary_symbol(struct binary *binary, uint64_t link_address);
const char *binary_overload(struct binary *binary, uint64_t link_address);
struct bt_line binary_line(struct binary *binary, uint64_t link_address);
const char *binary_inlined(struct binary *binary, uint64_t link_address);
void binary_statements(struct binary *binary, const char *file, uint64_t line,
		       address_list *addresses);
const struct eh_function *binary_eh_function(struct binary *binary, uint64_t link_address);

/* All of them, demangled, with names that are constant from then on. */
const struct symbols *binary_named_symbols(struct binary *binary);

/* Of one of those. */
const char *binary_signature(struct binary *binary, struct symbol *symbol);

#endif
