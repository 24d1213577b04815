#include "decoder/pt/fast/decode_cache.h"

#include <support/huge_pages.h>

enum {
	DEFAULT_CAP = 70 << 20,
	/*
	 * This reserves only address space. The cap is checked between jobs; jobs under way may
	 * pass it.
	 */
	LARGEST_ARENA = 256 << 20,
	SMALLEST_ARENA = 16 << 20,
	CHUNK = 16 << 10,
	ALLOWANCE = 128,
	FIRST_TABLE_BITS = 12,
	SPARSE_TABLE_BITS = 18,
	LARGEST_TABLE_BITS = 32 - CACHE_TAG_BITS,
};

/* The key of a slot that is being filled. No entry has this key, as its reference would be 0. */
#define CLAIMED 1

_Static_assert((uint32_t)(CACHE_SCRAMBLE *CACHE_UNSCRAMBLE) == 1, "keys can be unscrambled");
_Static_assert(CACHE_LINE * 2 == 1 << CACHE_TAG_BITS, "a tag fits beside a reference");

struct cache_table {
	struct cache_slot *slots;
	unsigned bits;
	unsigned users; /* includes the generation, while this is its newest table */
};

struct cache_generation {
	atomic_size_t users;
	uint8_t *arena;
	size_t size;
	struct text_table texts;
	pthread_mutex_t lock; /* guards the members below, and the tables' `users` */
	size_t used;
	size_t entries; /* includes the allowances that threads have not yet used */
	struct cache_table *table;
};

static size_t table_bytes(unsigned bits)
{
	return sizeof(struct cache_slot) << bits;
}

/* The steps of the last node extend past the end of the table. */
static size_t recent_bytes(void)
{
	return table_bytes(CACHE_RECENT_BITS) + table_bytes(CACHE_TAG_BITS);
}

static struct cache_table *table_new(unsigned bits)
{
	struct cache_table *table = bits <= LARGEST_TABLE_BITS ? malloc(sizeof(*table)) : NULL;

	if (!table)
		return NULL;
	*table = (struct cache_table){ pages_alloc(table_bytes(bits)), bits, 1 };
	if (table->slots)
		return table;
	free(table);
	return NULL;
}

static void table_release(struct cache_table *table)
{
	if (!table || --table->users)
		return;
	pages_free(table->slots, table_bytes(table->bits));
	free(table);
}

static void copy_slots(struct cache_table *to, const struct cache_table *from)
{
	for (size_t i = 0; i < (size_t)1 << from->bits; i++) {
		const uint32_t key =
			atomic_load_explicit(&from->slots[i].key, memory_order_acquire);
		size_t place, attempt = 0;

		if (!key || key == CLAIMED)
			continue;
		do
			place = cache_slot_index(key, 32 - to->bits, attempt++);
		while (atomic_load_explicit(&to->slots[place].key, memory_order_relaxed));
		atomic_store_explicit(&to->slots[place].key, key, memory_order_relaxed);
		memcpy(to->slots[place].value, from->slots[i].value, sizeof(to->slots->value));
	}
}

/*
 * Returns how many entries a table may hold. A small one stays sparse, since a collision costs more
 * than the memory saved.
 */
static size_t table_room(unsigned bits)
{
	const size_t sixteenths = bits < SPARSE_TABLE_BITS ? 1 : bits == SPARSE_TABLE_BITS ? 4 : 10;

	return (sixteenths << bits) / 16;
}

static bool make_room(struct cache_generation *generation)
{
	const unsigned bits = generation->table->bits;
	struct cache_table *grown;

	if (generation->entries + ALLOWANCE <= table_room(bits))
		return true;
	grown = table_new(bits + (bits <= SPARSE_TABLE_BITS ? 2 : 1));
	if (!grown)
		return false;
	copy_slots(grown, generation->table);
	table_release(generation->table);
	generation->table = grown;
	return true;
}

static struct cache_generation *generation_new(void)
{
	struct cache_generation *generation = calloc(1, sizeof(*generation));

	if (!generation)
		return NULL;
	pthread_mutex_init(&generation->lock, NULL);
	text_table_init(&generation->texts);
	generation->users = 1;
	generation->used = CACHE_LINE;
	generation->size = LARGEST_ARENA;
	while (!(generation->arena = pages_reserve(generation->size)) &&
	       generation->size > SMALLEST_ARENA)
		generation->size /= 2;
	generation->table = table_new(FIRST_TABLE_BITS);
	if (generation->arena && generation->table)
		return generation;
	cache_generation_release(generation);
	return NULL;
}

struct cache_generation *cache_generation_hold(struct cache_generation *generation)
{
	generation->users++;
	return generation;
}

void cache_generation_release(struct cache_generation *generation)
{
	if (!generation || --generation->users)
		return;
	table_release(generation->table);
	pages_free(generation->arena, generation->size);
	text_table_free(&generation->texts);
	pthread_mutex_destroy(&generation->lock);
	free(generation);
}

uint8_t *cache_generation_arena(const struct cache_generation *generation)
{
	return generation->arena;
}

struct text_table *cache_generation_texts(struct cache_generation *generation)
{
	return &generation->texts;
}

size_t cache_generation_size(const struct cache_generation *generation)
{
	return generation->size;
}

static bool is_full(struct cache_generation *generation, size_t cap)
{
	bool full;

	pthread_mutex_lock(&generation->lock);
	/* Counts two slots an entry, so that a generation ends before its table doubles. */
	full = generation->used + generation->entries * 2 * sizeof(struct cache_slot) > cap ||
	       generation->used > generation->size / 2;
	pthread_mutex_unlock(&generation->lock);
	return full;
}

void shared_cache_init(struct shared_cache *shared, size_t cap)
{
	*shared = (struct shared_cache){ .cap = cap ? cap : DEFAULT_CAP };
	pthread_mutex_init(&shared->lock, NULL);
}

void shared_cache_free(struct shared_cache *shared)
{
	cache_generation_release(shared->newest);
	pthread_mutex_destroy(&shared->lock);
}

/* Returns the newest generation with a reference held, or NULL on allocation failure. */
static struct cache_generation *take_newest(struct shared_cache *shared, uint64_t *number)
{
	struct cache_generation *generation;

	pthread_mutex_lock(&shared->lock);
	if (!shared->newest || is_full(shared->newest, shared->cap)) {
		cache_generation_release(shared->newest);
		shared->newest = generation_new();
		shared->generation_count++;
	}
	*number = shared->generation_count;
	generation = shared->newest ? cache_generation_hold(shared->newest) : NULL;
	pthread_mutex_unlock(&shared->lock);
	return generation;
}

/* Called with the generation's lock held. */
static void use_newest_table(struct decode_cache *cache)
{
	struct cache_table *table = cache->generation->table;

	table->users++;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): this cache is one of its users. */
	table_release(cache->table);
	cache->table = table;
	cache->slots = table->slots;
	cache->shift = 32 - table->bits;
}

static void leave_generation(struct decode_cache *cache)
{
	if (!cache->generation)
		return;
	pthread_mutex_lock(&cache->generation->lock);
	table_release(cache->table);
	pthread_mutex_unlock(&cache->generation->lock);
	cache_generation_release(cache->generation);
	cache->generation = NULL;
	cache->table = NULL;
}

void cache_forget_targets(struct decode_cache *cache)
{
	memset(cache->targets, 0, sizeof(cache->targets));
}

static void free_lanes(struct decode_cache *cache)
{
	for (size_t i = 0; i < MAX_LANES; i++)
		free(cache->lanes[i]);
	memset(cache->lanes, 0, sizeof(cache->lanes));
}

/* A lane keeps the layout of its last address space, which belongs to the generation. */
static void forget_generation(struct decode_cache *cache)
{
	pages_free(cache->recent_steps, recent_bytes());
	cache->recent_steps = NULL;
	cache->allowance = 0;
	memset(cache->chunks, 0, sizeof(cache->chunks));
	cache_forget_targets(cache);
	free_lanes(cache);
}

static bool enter_generation(struct decode_cache *cache)
{
	uint64_t number = 0;
	struct cache_generation *generation =
		cache->shared ? take_newest(cache->shared, &number) : generation_new();

	if (!generation)
		return false;
	if (!number || number != cache->generation_number)
		forget_generation(cache);
	cache->generation = generation;
	cache->generation_number = number;
	cache->arena = generation->arena;
	return true;
}

bool cache_prepare(struct decode_cache *cache)
{
	if (cache->generation &&
	    is_full(cache->generation, cache->shared ? cache->shared->cap : DEFAULT_CAP))
		leave_generation(cache);
	if ((!cache->generation && !enter_generation(cache)) ||
	    (!cache->recent_steps && !(cache->recent_steps = pages_alloc(recent_bytes()))))
		return false;
	pthread_mutex_lock(&cache->generation->lock);
	use_newest_table(cache);
	pthread_mutex_unlock(&cache->generation->lock);
	return true;
}

void cache_detach(struct decode_cache *cache)
{
	if (cache->shared)
		leave_generation(cache);
}

void cache_free(struct decode_cache *cache)
{
	leave_generation(cache);
	pages_free(cache->recent_steps, recent_bytes());
	insn_cache_free(&cache->insns);
	free_lanes(cache);
	*cache = (struct decode_cache){ 0 };
}

static bool take_chunk(struct cache_generation *generation, struct cache_chunk *chunk)
{
	bool fits;

	pthread_mutex_lock(&generation->lock);
	/* Readers may copy a little beyond the end of what they read. */
	fits = generation->used + CHUNK + CACHE_LINE <= generation->size;
	if (fits) {
		*chunk = (struct cache_chunk){ (cache_ref)generation->used,
					       (cache_ref)generation->used + CHUNK };
		generation->used += CHUNK;
	}
	pthread_mutex_unlock(&generation->lock);
	return fits;
}

cache_ref cache_alloc(struct decode_cache *cache, size_t size)
{
	struct cache_chunk *chunk = &cache->chunks[size == CACHE_LINE];

	if (size > chunk->end - chunk->next && !take_chunk(cache->generation, chunk))
		return 0;
	chunk->next += (cache_ref)size;
	return chunk->next - (cache_ref)size;
}

static bool renew_allowance(struct decode_cache *cache)
{
	struct cache_generation *generation = cache->generation;

	pthread_mutex_lock(&generation->lock);
	if (make_room(generation)) {
		generation->entries += ALLOWANCE;
		cache->allowance = ALLOWANCE;
		use_newest_table(cache);
	}
	pthread_mutex_unlock(&generation->lock);
	return cache->allowance;
}

const struct cache_slot *cache_insert(struct decode_cache *cache, uint32_t key, const void *value)
{
	if (!cache->allowance && !renew_allowance(cache))
		return NULL;
	cache->allowance--;
	for (size_t attempt = 0;; attempt++) {
		struct cache_slot *slot =
			&cache->slots[cache_slot_index(key, cache->shift, attempt)];
		uint32_t found = atomic_load_explicit(&slot->key, memory_order_relaxed);

		if (found || !atomic_compare_exchange_strong(&slot->key, &found, CLAIMED))
			continue;
		memcpy(slot->value, value, sizeof(slot->value));
		atomic_store_explicit(&slot->key, key, memory_order_release);
		return slot;
	}
}
