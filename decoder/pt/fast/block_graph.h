/*
 * The block graph holds the code that a trace has executed, disassembled once.
 *
 * A node is a basic block together with the start of the run that reached it. A block that two runs
 * fall into is therefore two nodes; in return, a node whose branch is taken is a complete run, and
 * decoding carries no other state. A node is not disassembled (scanned) until it is reached, since
 * a return address may never be used.
 *
 * A node's addresses are those of its code, which may be a shared text. Its direct branches lead to
 * nodes of the same code.
 */
#ifndef DECODER_PT_FAST_BLOCK_GRAPH_H
#define DECODER_PT_FAST_BLOCK_GRAPH_H

#include "decoder/image/insn.h"
#include "decoder/pt/fast/decode_cache.h"

#include <btplug/history.h>
#include <support/map.h>

/* An address space or a shared text, and the processor's mode, in one word. */
typedef uintptr_t code_key;

enum {
	CODE_IS_32BIT = 1 << 0,
	CODE_IS_TEXT = 1 << 1,
};

static inline code_key code_key_of(const struct bt_space *space, bool is_32bit)
{
	return (uintptr_t)space | is_32bit;
}

static inline code_key code_key_of_text(const struct shared_text *text, bool is_32bit)
{
	return code_key_of(&text->space, is_32bit) | CODE_IS_TEXT;
}

static inline bool code_key_is_32bit(code_key code)
{
	return code & CODE_IS_32BIT;
}

static inline const struct bt_space *code_key_space(code_key code)
{
	return (const struct bt_space *)(code & ~(uintptr_t)(CODE_IS_32BIT | CODE_IS_TEXT));
}

/* Returns NULL if the code is not shared. A text begins with its space. */
static inline struct shared_text *code_key_text(code_key code)
{
	return code & CODE_IS_TEXT ? (struct shared_text *)code_key_space(code) : NULL;
}

enum node_state {
	NODE_UNSCANNED,
	NODE_SCANNING,
	NODE_SCANNED,
	NODE_KEEPS_CR3, /* scanned, and later found to have no mov to CR3 */
};

struct block_node {
	uint64_t start; /* of the run */
	uint64_t last;  /* the branch, or the address that cannot be decoded */
	uint32_t insns; /* of the run, to `last` */
	uint8_t kind;   /* enum bt_kind; unknown if the code cannot be decoded */
	uint8_t size;
	_Atomic uint8_t state; /* enum node_state */
	bool is_filtered_out;  /* see OUTPUT_CALLS and OUTPUT_CALL_COSTS */
	code_key code;
	_Atomic cache_ref taken; /* a direct branch's target */
	_Atomic cache_ref after; /* a call's return site; else the next block of the same run */
	uint64_t target;
	uint32_t block_offset; /* from `start` */
	uint16_t text;         /* the number of its shared text, or 0 */
	uint32_t insns_before; /* of the run, before the block */
	cache_ref system_call; /* the previous node of the run, if it ends in a system call */
};

static inline struct block_node *node_at(uint8_t *arena, cache_ref ref)
{
	return (struct block_node *)(arena + ref);
}

static inline uint64_t node_block(const struct block_node *node)
{
	return node->start + node->block_offset;
}

static inline cache_ref node_ref(const struct decode_cache *cache, const struct block_node *node)
{
	return (cache_ref)((const uint8_t *)node - cache->arena);
}

/* A cache entry that maps an address to the node of the run that starts there. Its tag is 0. */
struct __attribute__((packed, may_alias)) run_head {
	cache_ref node;
	uint64_t address;
	code_key code;
	uint64_t unused;
};

/* These return NULL or 0 on allocation failure. They may add to the cache's table. */

cache_ref graph_add_head(struct decode_cache *cache, uint32_t key, code_key code, uint64_t address);

/* Returns the node of the run that starts at an address. */
static inline cache_ref graph_head(struct decode_cache *cache, code_key code, uint64_t address)
{
	const uint32_t hash = (uint32_t)hash_pair(address, code) / CACHE_LINE;
	const uint32_t key = cache_key(hash * CACHE_LINE | CACHE_LINE, 0);

	const struct cache_slot *slot;

	for (size_t attempt = 0; (slot = cache_find(cache, key, &attempt));) {
		const struct run_head *head = (const struct run_head *)slot->value;

		if (likely(head->address == address && head->code == code))
			return head->node;
	}
	return graph_add_head(cache, key, code, address);
}

struct block_node *graph_taken(struct decode_cache *cache, struct block_node *node);
struct block_node *graph_after(struct decode_cache *cache, struct block_node *node);

void graph_scan_new(struct decode_cache *cache, struct block_node *node);

static inline void graph_scan(struct decode_cache *cache, struct block_node *node)
{
	if (atomic_load_explicit(&node->state, memory_order_acquire) < NODE_SCANNED)
		graph_scan_new(cache, node);
}

/* Whether the instruction at an address of a node's code is the given privileged one. */
bool graph_insn_is(const struct block_node *node, uint64_t address, enum x86_system_insn insn);

/*
 * Looks in a scanned node's block for a mov to CR3, after passing `*skip` of them, which it counts
 * down. Returns the block up to and including it, which has no instructions if there is none.
 */
struct block graph_find_cr3_write(struct block_node *node, unsigned *skip);

/* A call to the very next instruction only reads the PC, and PT keeps no return for it. */
static inline bool node_pushes(const struct block_node *node)
{
	return node->kind == BT_KIND_IND_CALL ||
	       (node->kind == BT_KIND_CALL && node->target != node->last + node->size);
}

static inline bool node_is_direct(const struct block_node *node)
{
	return node->kind == BT_KIND_JUMP || node->kind == BT_KIND_CALL;
}

/*
 * Fills in the run that ends at a node's branch, with `shift` added to the node's addresses. It
 * writes member by member, since copying a struct that has just been built stalls the processor.
 */
static inline void node_to_run(const struct block_node *node, uint64_t shift, uint64_t to,
			       uint16_t flags, struct bt_item *run)
{
	const uint64_t start = node->start + shift, last = node->last + shift;
	const uint32_t insns = node->insns;
	const uint8_t kind = node->kind, size = node->size;

	memset(&run->cycles, 0, sizeof(*run) - offsetof(struct bt_item, cycles));
	run->from = last;
	run->start = start;
	run->to = to;
	run->time = BT_NO_TIME;
	run->insns = insns;
	run->flags = flags | BT_HAS_START | BT_HAS_FROM;
	run->type = BT_ITEM_RUN;
	run->kind = kind;
	run->size = size;
}

/* Likewise for a run that leads to the node `to`, in the space that has these shifts. */
static inline void edge_to_run(const struct block_node *node, const struct block_node *to,
			       const uint64_t *shifts, uint16_t flags, struct bt_item *run)
{
	node_to_run(node, shifts[node->text], to->start + shifts[to->text], flags, run);
}

#endif
