#include "binary/pool.h"

#include "binary/bytes.h"

#include <sched.h>
#include <signal.h>

enum { MOST_DEFAULT_JOBS = 16 }; /* each holds buffers, and more gain little */

static size_t default_jobs(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return MOST_DEFAULT_JOBS; /* more cores than a cpu_set_t holds */
    return kf_min(CPU_COUNT(&cores), MOST_DEFAULT_JOBS);
}

void kf_pool_init(kf_pool *pool, size_t jobs)
{
    *pool = (kf_pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER,
                      .thread_limit = kf_min(jobs ? jobs : default_jobs(), KF_MAX_JOBS) - 1};
}

/* Runs the next item of an open loop. The lock is held before and after. */
static void run_item(kf_pool *pool, kf_loop *loop)
{
    size_t index = loop->claimed++;
    if (loop->claimed == loop->count) {
        kf_loop **link = &pool->open;
        while (*link && *link != loop)
            link = &(*link)->next;
        *link = loop->next;
    }
    pthread_mutex_unlock(&pool->lock);
    loop->run(loop->context, index);
    pthread_mutex_lock(&pool->lock);
    if (++loop->finished == loop->count)
        pthread_cond_broadcast(&pool->changed);
}

static void *work(void *argument)
{
    kf_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->open)
            run_item(pool, pool->open);
        else
            pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static void add_threads(kf_pool *pool, size_t wanted)
{
    sigset_t all, before; /* the program's signals are not for our threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (; wanted > 0 && pool->thread_count < pool->thread_limit; wanted--) {
        if (pthread_create(&pool->threads[pool->thread_count], NULL, work, pool) == 0)
            pool->thread_count++;
        else
            pool->thread_limit = pool->thread_count; /* those we have will do the work */
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void kf_pool_start(kf_pool *pool, kf_loop *loop)
{
    if (loop->count == 0)
        return;
    pthread_mutex_lock(&pool->lock);
    kf_loop **link = &pool->open;
    while (*link && (*link)->depth >= loop->depth)
        link = &(*link)->next;
    loop->next = *link;
    *link = loop;
    if (pool->thread_count < pool->thread_limit)
        add_threads(pool, loop->count);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

void kf_pool_join(kf_pool *pool, kf_loop *loop)
{
    pthread_mutex_lock(&pool->lock);
    while (loop->finished < loop->count) {
        /* Helping only with deeper loops bounds the stack, and what it holds open. */
        if (pool->open && pool->open->depth > loop->depth)
            run_item(pool, pool->open);
        else if (loop->claimed < loop->count)
            run_item(pool, loop);
        else
            pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}

void kf_pool_run(kf_pool *pool, kf_loop loop)
{
    if (loop.count == 1) {
        loop.run(loop.context, 0);
        return;
    }
    kf_pool_start(pool, &loop);
    kf_pool_join(pool, &loop);
}

void kf_pool_destroy(kf_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
}
