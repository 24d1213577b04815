#include "decoder/pt/fast/decode_cache.h"

#include <support/huge_pages.h>

enum {
	USUAL_CAP = 70 << 20,
	/* Addresses, not memory. The cap holds between jobs, and this is for those under way. */
	LARGEST_ARENA = 256 << 20,
	SMALLEST_ARENA = 16 << 20,
	CHUNK = 16 << 10,
	ALLOWANCE = 128,
	FIRST_TABLE_BITS = 12,
	SPARSE_TABLE_BITS = 18,
	LARGEST_TABLE_BITS = 32 - MEMO_TAG_BITS,
};

/* Of a slot that is being filled. No entry has it, as its reference would be 0. */
#define CLAIMED 1

_Static_assert((uint32_t)(MEMO_SCRAMBLE *MEMO_UNSCRAMBLE) == 1, "keys can be unscrambled");
_Static_assert(MEMO_LINE * 2 == 1 << MEMO_TAG_BITS, "a tag fits beside a reference");

struct memo_table {
	struct memo_slot *slots;
	unsigned bits;
	unsigned users; /* the store is one, while this is its newest */
};

struct memo_store {
	atomic_size_t users;
	uint8_t *arena;
	size_t size;
	pthread_mutex_t lock; /* of what follows, and of its tables' users */
	size_t used;
	size_t entries; /* with those that have been allowed */
	struct memo_table *table;
};

static size_t table_bytes(unsigned bits)
{
	return sizeof(struct memo_slot) << bits;
}

/* The last row runs on past the end. */
static size_t recent_bytes(void)
{
	return table_bytes(MEMO_RECENT_BITS) + table_bytes(MEMO_TAG_BITS);
}

static struct memo_table *table_new(unsigned bits)
{
	struct memo_table *table = bits <= LARGEST_TABLE_BITS ? malloc(sizeof(*table)) : NULL;

	if (!table)
		return NULL;
	*table = (struct memo_table){ pages_alloc(table_bytes(bits)), bits, 1 };
	if (table->slots)
		return table;
	free(table);
	return NULL;
}

static void table_release(struct memo_table *table)
{
	if (!table || --table->users)
		return;
	pages_free(table->slots, table_bytes(table->bits));
	free(table);
}

static void copy_slots(struct memo_table *to, const struct memo_table *from)
{
	for (size_t i = 0; i < (size_t)1 << from->bits; i++) {
		const uint32_t key =
			atomic_load_explicit(&from->slots[i].key, memory_order_acquire);
		size_t place, attempt = 0;

		if (!key || key == CLAIMED)
			continue;
		do
			place = memo_place(key, 32 - to->bits, attempt++);
		while (atomic_load_explicit(&to->slots[place].key, memory_order_relaxed));
		atomic_store_explicit(&to->slots[place].key, key, memory_order_relaxed);
		memcpy(to->slots[place].value, from->slots[i].value, sizeof(to->slots->value));
	}
}

/* While a table is small, a collision costs more than the cache that it saves. */
static size_t table_room(unsigned bits)
{
	const size_t sixteenths = bits < SPARSE_TABLE_BITS ? 1 : bits == SPARSE_TABLE_BITS ? 4 : 10;

	return (sixteenths << bits) / 16;
}

static bool make_room(struct memo_store *store)
{
	const unsigned bits = store->table->bits;
	struct memo_table *grown;

	if (store->entries + ALLOWANCE <= table_room(bits))
		return true;
	grown = table_new(bits + (bits <= SPARSE_TABLE_BITS ? 2 : 1));
	if (!grown)
		return false;
	copy_slots(grown, store->table);
	table_release(store->table);
	store->table = grown;
	return true;
}

static struct memo_store *store_new(void)
{
	struct memo_store *store = calloc(1, sizeof(*store));

	if (!store)
		return NULL;
	pthread_mutex_init(&store->lock, NULL);
	store->users = 1;
	store->used = MEMO_LINE;
	store->size = LARGEST_ARENA;
	while (!(store->arena = pages_reserve(store->size)) && store->size > SMALLEST_ARENA)
		store->size /= 2;
	store->table = table_new(FIRST_TABLE_BITS);
	if (store->arena && store->table)
		return store;
	memo_store_release(store);
	return NULL;
}

struct memo_store *memo_store_hold(struct memo_store *store)
{
	store->users++;
	return store;
}

void memo_store_release(struct memo_store *store)
{
	if (!store || --store->users)
		return;
	table_release(store->table);
	pages_free(store->arena, store->size);
	pthread_mutex_destroy(&store->lock);
	free(store);
}

uint8_t *memo_store_arena(const struct memo_store *store)
{
	return store->arena;
}

size_t memo_store_size(const struct memo_store *store)
{
	return store->size;
}

static bool is_full(struct memo_store *store, size_t cap)
{
	bool full;

	pthread_mutex_lock(&store->lock);
	/* Two slots for each entry, not the size of the table: a store ends before that doubles. */
	full = store->used + store->entries * 2 * sizeof(struct memo_slot) > cap ||
	       store->used > store->size / 2;
	pthread_mutex_unlock(&store->lock);
	return full;
}

void memo_shelf_init(struct memo_shelf *shelf, size_t cap)
{
	*shelf = (struct memo_shelf){ .cap = cap ? cap : USUAL_CAP };
	pthread_mutex_init(&shelf->lock, NULL);
}

void memo_shelf_free(struct memo_shelf *shelf)
{
	memo_store_release(shelf->newest);
	pthread_mutex_destroy(&shelf->lock);
}

/* Returns a held store, or NULL. */
static struct memo_store *take_newest(struct memo_shelf *shelf, uint64_t *number)
{
	struct memo_store *store;

	pthread_mutex_lock(&shelf->lock);
	if (!shelf->newest || is_full(shelf->newest, shelf->cap)) {
		memo_store_release(shelf->newest);
		shelf->newest = store_new();
		shelf->stores++;
	}
	*number = shelf->stores;
	store = shelf->newest ? memo_store_hold(shelf->newest) : NULL;
	pthread_mutex_unlock(&shelf->lock);
	return store;
}

/* Called with the store's lock held. */
static void use_newest_table(struct memo *memo)
{
	struct memo_table *table = memo->store->table;

	table->users++;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): this memo is one of its users. */
	table_release(memo->table);
	memo->table = table;
	memo->slots = table->slots;
	memo->shift = 32 - table->bits;
}

static void leave_store(struct memo *memo)
{
	if (!memo->store)
		return;
	pthread_mutex_lock(&memo->store->lock);
	table_release(memo->table);
	pthread_mutex_unlock(&memo->store->lock);
	memo_store_release(memo->store);
	memo->store = NULL;
	memo->table = NULL;
}

static void forget_store(struct memo *memo)
{
	pages_free(memo->recent_steps, recent_bytes());
	*memo = (struct memo){ memo->shelf, memo->sifts_for, .insns = memo->insns };
}

static bool enter_store(struct memo *memo)
{
	uint64_t number = 0;
	struct memo_store *store = memo->shelf ? take_newest(memo->shelf, &number) : store_new();

	if (!store)
		return false;
	if (!number || number != memo->store_number)
		forget_store(memo);
	memo->store = store;
	memo->store_number = number;
	memo->arena = store->arena;
	return true;
}

bool memo_prepare(struct memo *memo)
{
	if (memo->store && is_full(memo->store, memo->shelf ? memo->shelf->cap : USUAL_CAP))
		leave_store(memo);
	if ((!memo->store && !enter_store(memo)) ||
	    (!memo->recent_steps && !(memo->recent_steps = pages_alloc(recent_bytes()))))
		return false;
	pthread_mutex_lock(&memo->store->lock);
	use_newest_table(memo);
	pthread_mutex_unlock(&memo->store->lock);
	return true;
}

void memo_rest(struct memo *memo)
{
	if (memo->shelf)
		leave_store(memo);
}

void memo_free(struct memo *memo)
{
	leave_store(memo);
	forget_store(memo);
	insn_cache_free(&memo->insns);
}

static bool take_chunk(struct memo_store *store, struct memo_chunk *chunk)
{
	bool fits;

	pthread_mutex_lock(&store->lock);
	/* Readers may copy a little beyond the end of what they read. */
	fits = store->used + CHUNK + MEMO_LINE <= store->size;
	if (fits) {
		*chunk =
			(struct memo_chunk){ (memo_ref)store->used, (memo_ref)store->used + CHUNK };
		store->used += CHUNK;
	}
	pthread_mutex_unlock(&store->lock);
	return fits;
}

memo_ref memo_alloc(struct memo *memo, size_t size)
{
	struct memo_chunk *chunk = &memo->chunks[size == MEMO_LINE];

	if (size > chunk->end - chunk->next && !take_chunk(memo->store, chunk))
		return 0;
	chunk->next += (memo_ref)size;
	return chunk->next - (memo_ref)size;
}

static bool renew_allowance(struct memo *memo)
{
	struct memo_store *store = memo->store;

	pthread_mutex_lock(&store->lock);
	if (make_room(store)) {
		store->entries += ALLOWANCE;
		memo->allowance = ALLOWANCE;
		use_newest_table(memo);
	}
	pthread_mutex_unlock(&store->lock);
	return memo->allowance;
}

const struct memo_slot *memo_insert(struct memo *memo, uint32_t key, const void *value)
{
	if (!memo->allowance && !renew_allowance(memo))
		return NULL;
	memo->allowance--;
	for (size_t attempt = 0;; attempt++) {
		struct memo_slot *slot = &memo->slots[memo_place(key, memo->shift, attempt)];
		uint32_t found = atomic_load_explicit(&slot->key, memory_order_relaxed);

		if (found || !atomic_compare_exchange_strong(&slot->key, &found, CLAIMED))
			continue;
		memcpy(slot->value, value, sizeof(slot->value));
		atomic_store_explicit(&slot->key, key, memory_order_release);
		return slot;
	}
}
