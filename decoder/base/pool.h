/*
 * Runs numbered jobs on several threads and hands them back in order. The
 * caller is worker 0: while the job that it waits for is not done, it does
 * others. So a pool of one starts no thread, and a thread that cannot be
 * started only costs time.
 */
#ifndef DECODER_BASE_POOL_H
#define DECODER_BASE_POOL_H

#include <stdbool.h>
#include <stddef.h>

struct pool;

/* `slot` says where the caller keeps the job; it is below the pool's `slots`. */
typedef void pool_job(void *context, unsigned worker, size_t slot);

/* NULL if memory is short. */
struct pool *pool_new(unsigned workers, size_t slots, pool_job *job, void *context);

/* Waits for the jobs that have begun, and drops the rest. */
void pool_free(struct pool *pool);

/* The slot to fill before pool_submit. False while all are taken. */
bool pool_free_slot(const struct pool *pool, size_t *slot);
void pool_submit(struct pool *pool);

/* The slot of the oldest job, done or not. False if there is none. */
bool pool_oldest(const struct pool *pool, size_t *slot);

/* Until the oldest job is done. */
void pool_wait(struct pool *pool);

/* Frees the slot of the oldest job, which has been waited for. */
void pool_collect(struct pool *pool);

/* The cores that this process may use. */
unsigned available_cores(void);

#endif
