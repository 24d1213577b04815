/*
 * A thread pool that runs jobs and returns them in the order of submission. The calling thread is
 * worker 0, and runs other jobs while it waits for the oldest. So a pool of one worker starts no
 * thread, and failing to start a thread only costs time.
 */
#ifndef DECODER_BASE_POOL_H
#define DECODER_BASE_POOL_H

#include <stdbool.h>
#include <stddef.h>

struct pool;

/* Runs one job. `slot` is the job's index in the caller's array of `slots` jobs. */
typedef void pool_job(void *context, unsigned worker, size_t slot);

/* Returns NULL on allocation failure. */
struct pool *pool_new(unsigned workers, size_t slots, pool_job *job, void *context);

/* Waits for the jobs that have begun, and drops the rest. */
void pool_free(struct pool *pool);

/* Gets the slot to fill before calling pool_submit. Returns false if all slots are in use. */
bool pool_free_slot(const struct pool *pool, size_t *slot);
void pool_submit(struct pool *pool);

/* Gets the slot of the oldest job, finished or not. Returns false if there is no job. */
bool pool_oldest(const struct pool *pool, size_t *slot);

/* Blocks until the oldest job has finished. */
void pool_wait(struct pool *pool);

/* Releases the slot of the oldest job. Call pool_wait first. */
void pool_collect(struct pool *pool);

/* Returns the number of CPUs that this process may run on. */
unsigned available_cores(void);

#endif
