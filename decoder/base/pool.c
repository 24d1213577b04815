#include "decoder/base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

struct worker {
	struct pool *pool;
	pthread_t thread;
	unsigned number;
};

/*
 * The job counts obey collected <= begun <= submitted. Only the calling thread changes `collected`
 * and `submitted`.
 */
struct pool {
	pool_job *job;
	void *context;
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_cond_t oldest_done;
	size_t collected;
	size_t begun;
	size_t submitted;
	bool closing;
	size_t slots;
	bool *done;
	unsigned wanted_threads;
	unsigned thread_count;
	struct worker threads[];
};

/* Runs the next job. The lock is held on entry and on return, but not during the job. */
static void run_next(struct pool *pool, unsigned worker)
{
	const size_t number = pool->begun++;

	pthread_mutex_unlock(&pool->lock);
	pool->job(pool->context, worker, number % pool->slots);
	pthread_mutex_lock(&pool->lock);
	pool->done[number % pool->slots] = true;
	if (number == pool->collected)
		pthread_cond_signal(&pool->oldest_done);
}

static void *work(void *argument)
{
	const struct worker *worker = argument;
	struct pool *pool = worker->pool;

	pthread_mutex_lock(&pool->lock);
	while (!pool->closing) {
		if (pool->begun < pool->submitted)
			run_next(pool, worker->number);
		else
			pthread_cond_wait(&pool->has_work, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

struct pool *pool_new(unsigned workers, size_t slots, pool_job *job, void *context)
{
	struct pool *pool = calloc(1, sizeof(*pool) + workers * sizeof(struct worker));
	bool *done = calloc(slots, sizeof(*done));

	if (!pool || !done) {
		free(pool);
		free(done);
		return NULL;
	}
	pool->job = job;
	pool->context = context;
	pool->slots = slots;
	pool->done = done;
	pool->wanted_threads = workers - 1;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->has_work, NULL);
	pthread_cond_init(&pool->oldest_done, NULL);
	return pool;
}

void pool_free(struct pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned i = 0; i < pool->thread_count; i++)
		pthread_join(pool->threads[i].thread, NULL);
	pthread_cond_destroy(&pool->oldest_done);
	pthread_cond_destroy(&pool->has_work);
	pthread_mutex_destroy(&pool->lock);
	free(pool->done);
	free(pool);
}

bool pool_free_slot(const struct pool *pool, size_t *slot)
{
	*slot = pool->submitted % pool->slots;
	return pool->submitted - pool->collected < pool->slots;
}

/* Threads are started as jobs queue up, so there are never more threads than jobs. */
static void add_thread(struct pool *pool)
{
	struct worker *worker = &pool->threads[pool->thread_count];

	worker->pool = pool;
	worker->number = pool->thread_count + 1;
	if (pthread_create(&worker->thread, NULL, work, worker))
		pool->wanted_threads = pool->thread_count;
	else
		pool->thread_count++;
}

void pool_submit(struct pool *pool)
{
	if (pool->thread_count < pool->wanted_threads &&
	    pool->thread_count < pool->submitted - pool->collected)
		add_thread(pool);
	pthread_mutex_lock(&pool->lock);
	pool->done[pool->submitted++ % pool->slots] = false;
	pthread_cond_signal(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
}

bool pool_oldest(const struct pool *pool, size_t *slot)
{
	*slot = pool->collected % pool->slots;
	return pool->collected < pool->submitted;
}

void pool_wait(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	while (!pool->done[pool->collected % pool->slots]) {
		if (pool->begun < pool->submitted)
			run_next(pool, 0);
		else
			pthread_cond_wait(&pool->oldest_done, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
}

void pool_collect(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->collected++;
	pthread_mutex_unlock(&pool->lock);
}

unsigned available_cores(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
}
