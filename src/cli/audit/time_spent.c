/* Where a program's time goes: how busy the GPU is, and the few things that cost the most. */
#include "cli/audit/time_spent.h"

#include "base/array.h"
#include "model/rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define START_UP_SHARE 0.25 /* of the launches, which the steady state leaves out */
#define STEADY_LAUNCHES 100 /* fewer have no steady state */
#define HOST_BOUND_PERCENT 60
#define DOMINANT_PERCENT 25
#define NOTABLE_PERCENT 2  /* of the costliest item */
#define PART_PERCENT 8     /* of the launches, for a part of the program to be named */
#define FEW_ALLOCATIONS 10 /* at one line, and so only a cost of starting */
#define LEAST_STEPS 4
#define KERNELS_WEIGHED 16

/* ---- The busy share ---- */

static void add_steps(kf_span *span, const kf_trace_process *process, size_t first, size_t end)
{
    const kf_timeline *line = process->timeline;
    double busy = 0, open = 0;
    for (size_t i = first; i < end; i++) {
        busy += line->series[KF_TIMELINE_BUSY][i] / process->gpu_count;
        open += fmax(0, (double)line->step_ns - line->series[KF_TIMELINE_PAUSED][i]);
        span->host_ns += line->series[KF_TIMELINE_HOST][i];
        span->launches += line->series[KF_TIMELINE_LAUNCHES][i];
    }
    span->ns += open;
    span->busy_ns += fmin(busy, open);
}

size_t kf_timeline_end(const kf_timeline *line)
{
    size_t end = KF_TIMELINE_STEPS;
    while (end && !line->series[KF_TIMELINE_BUSY][end - 1])
        end--;
    return end;
}

static size_t steady_start(const kf_timeline *line)
{
    const double *launches = line->series[KF_TIMELINE_LAUNCHES];
    double total = 0, before = 0;
    size_t step = 0;
    for (size_t i = 0; i < KF_TIMELINE_STEPS; i++)
        total += launches[i];
    while (total >= STEADY_LAUNCHES && (before += launches[step]) < START_UP_SHARE * total)
        step++;
    return step;
}

bool kf_process_is_on(const kf_audit *audit, const kf_trace_process *process,
                      const kf_audit_gpu *on)
{
    return process->gpu_count && &audit->trace->gpus[process->gpu] == on->gpu;
}

static void add_processes(const kf_audit *audit, const kf_audit_gpu *on, kf_time *time)
{
    for (size_t i = 0; i < audit->trace->process_count; i++) {
        const kf_trace_process *process = &audit->trace->processes[i];
        if (!kf_process_is_on(audit, process, on))
            continue;
        time->processes++;
        time->elapsed_ns += (double)process->elapsed_ns;
        if (!process->timeline)
            continue;
        size_t first = steady_start(process->timeline), end = kf_timeline_end(process->timeline);
        add_steps(&time->whole, process, 0, end);
        /* The steady state fills only a part of its first step, and of its last. */
        if (first + LEAST_STEPS <= end)
            add_steps(&time->steady, process, first + 1, end - 1);
    }
}

/* ---- Adding up by line ---- */

typedef struct group {
    kf_place place;
    int64_t count;
    double ns, behind_ns; /* the part of a wait in which kernels may have been running */
} group;

typedef struct groups {
    group *at;
    kf_strings keys;
} groups;

/* The group keeps the place of its first member. */
static void add_to(kf_time *time, groups *all, const void *key, size_t size, group more)
{
    size_t count = all->keys.count;
    size_t at =
        KF_ARRAY_GROW(all->at, count) ? kf_strings_add(&all->keys, key, size) : KF_NO_STRING;
    time->failed |= at == KF_NO_STRING;
    if (at == KF_NO_STRING)
        return;
    group *sum = &all->at[at];
    sum->place = at == count ? more.place : sum->place;
    kf_add(&sum->count, more.count);
    sum->ns += more.ns;
    sum->behind_ns += more.behind_ns;
}

static void free_groups(groups *all)
{
    kf_strings_free(&all->keys);
    free(all->at);
}

static bool outranks(const kf_time *time, const kf_time_item *a, const kf_time_item *b)
{
    bool one_is_kernel = (a->kind == KF_TIME_KERNEL) != (b->kind == KF_TIME_KERNEL);
    return time->hides_kernels && one_is_kernel ? b->kind == KF_TIME_KERNEL : a->ns > b->ns;
}

static void drop_minor_items(kf_time *time)
{
    while (time->item_count &&
           100 * time->items[time->item_count - 1].ns <= NOTABLE_PERCENT * time->items[0].ns)
        time->item_count--;
}

/* Keeps the costliest few. */
static void offer(kf_time *time, kf_time_item item)
{
    size_t at = time->item_count;
    time->item_count += at < KF_MAX_TIME_ITEMS;
    for (; at && outranks(time, &item, &time->items[at - 1]); at--)
        if (at < KF_MAX_TIME_ITEMS)
            time->items[at] = time->items[at - 1];
    if (at < KF_MAX_TIME_ITEMS)
        time->items[at] = item;
}

/* ---- The host's waits ---- */

/* Returns the line before which the GPU waits longest for the host, if there is one. */
static kf_place add_waits(const kf_audit *audit, const kf_audit_gpu *on, kf_time *time)
{
    const kf_trace *trace = audit->trace;
    groups lines[KF_WAIT_KINDS] = {0};
    for (size_t i = 0; i < trace->wait_count; i++) {
        const kf_trace_wait *wait = &trace->waits[i];
        if (kf_is_set_apart(audit, wait->marks) ||
            !kf_process_is_on(audit, &trace->processes[wait->process], on))
            continue;
        kf_place place = kf_place_of(audit->places, wait->site, NULL);
        double ns = (double)wait->time_ns;
        time->wait_ns[wait->kind] += ns;
        if (place.text && wait->kind != KF_WAIT_SYNC)
            add_to(time, &lines[wait->kind], &place.text, sizeof place.text,
                   (group){place, wait->count, ns, wait->marks & KF_MARK_BEHIND_KERNELS ? ns : 0});
    }
    /* A copy waits for the kernels ahead of it too, unless a sync has. */
    double kernels_ns = fmax(0, (double)on->cost.time_ns - time->wait_ns[KF_WAIT_SYNC]);
    group host = {0};
    for (int kind = 0; kind < KF_WAIT_KINDS; kind++) {
        for (size_t i = 0; time->whole.ns && i < lines[kind].keys.count; i++) {
            const group *line = &lines[kind].at[i];
            if (kind == KF_WAIT_HOST)
                host = line->ns > host.ns ? *line : host;
            else if (kind == KF_WAIT_COPY || line->count >= FEW_ALLOCATIONS)
                offer(time,
                      (kf_time_item){kind == KF_WAIT_COPY ? KF_TIME_COPIES : KF_TIME_ALLOCATIONS,
                                     line->ns - fmin(line->behind_ns, kernels_ns), line->count,
                                     .place = line->place});
        }
        free_groups(&lines[kind]);
    }
    return host.place;
}

/* ---- The host as the limit ---- */

bool kf_launch_is_short(const kf_audit_launch *launch)
{
    return launch->cost.time_ns && launch->cost.time_ns / KF_SHORT_NS < launch->cost.launches &&
           !(launch->recorded->call.marks & KF_MARK_GRAPH);
}

/* The GPU's idle time is shared among the launches, to rank the parts of the program that make
 * many short ones: a library's function if there is one, else the user's line. */
static void add_host(const kf_audit *audit, const kf_audit_gpu *on, kf_place own_work,
                     kf_time *time)
{
    groups lines = {0}, parts = {0};
    int64_t single = 0;
    for (size_t i = 0; i < on->launch_count; i++) {
        const kf_audit_launch *launch = &on->launches[i];
        group more = {kf_launch_place(audit, launch->recorded), launch->cost.launches, 0, 0};
        const void *part[] = {more.place.text, more.place.via.file, more.place.via.function};
        kf_add(&single, launch->recorded->call.marks & KF_MARK_GRAPH ? 0 : more.count);
        if (kf_launch_is_short(launch))
            add_to(time, &parts, part, sizeof part, more);
        more.place.via_text = more.place.via.file = NULL;
        add_to(time, &lines, part, sizeof *part, more);
    }
    double idle_ns = time->steady.ns - time->steady.busy_ns;
    const group *most = lines.at;
    for (size_t i = 0; i < lines.keys.count; i++)
        most = lines.at[i].count > most->count ? &lines.at[i] : most;
    time->host_works = own_work.text && time->steady.host_ns >= idle_ns / 2;
    if (most)
        offer(time, (kf_time_item){KF_TIME_HOST, idle_ns, single,
                                   .place = time->host_works ? own_work : most->place});
    idle_ns = fmax(0, idle_ns - time->steady.host_ns);
    for (size_t i = 0; parts.keys.count > 1 && i < parts.keys.count; i++) {
        const group *part = &parts.at[i];
        if (part->place.text &&
            part->count >= kf_max(KF_MANY_LAUNCHES, on->cost.launches / 100 * PART_PERCENT))
            offer(time, (kf_time_item){KF_TIME_SHORT_LAUNCHES,
                                       idle_ns * (double)part->count / (double)on->cost.launches,
                                       part->count, .place = part->place});
    }
    free_groups(&lines);
    free_groups(&parts);
}

/* ---- Kernels ---- */

/* Whether two are a library's, from one line, and get the same advice. */
static bool are_alike(const kf_time_item *a, const kf_time_item *b)
{
    const kf_audit_kernel *x = a->kernel, *y = b->kernel;
    const char *remedy = x->library ? kf_library_remedy(x->costliest) : NULL;
    return x->library && y->library && strcmp(x->library, y->library) == 0 && a->place.text &&
           a->place.text == b->place.text && a->place.via_text == b->place.via_text &&
           remedy == kf_library_remedy(y->costliest) &&
           (remedy || !(kf_main_waste(x) || kf_main_waste(y)));
}

static void add_kernels(const kf_audit *audit, const kf_audit_gpu *on, kf_time *time)
{
    kf_time_item items[KERNELS_WEIGHED];
    size_t count = 0;
    for (size_t i = 0; on->cost.time_ns && i < on->kernel_count && i < KERNELS_WEIGHED; i++) {
        const kf_audit_kernel *kernel = &on->kernels[i];
        /* Without a timeline, only what the findings would leave out. */
        if (!time->whole.ns &&
            !(kernel->library && kf_percent_of_time(on, kernel->cost) >= DOMINANT_PERCENT))
            continue;
        kf_time_item item = {KF_TIME_KERNEL, (double)kernel->cost.time_ns, .kernel = kernel,
                             .place = kf_launch_place(audit, kernel->costliest->recorded)};
        size_t at = 0;
        while (at < count && !are_alike(&items[at], &item))
            at++;
        if (at == count) {
            items[count++] = item;
        } else {
            items[at].others++;
            items[at].ns += item.ns;
        }
    }
    for (size_t i = 0; i < count; i++)
        offer(time, items[i]);
}

/* ---- The whole ---- */

kf_time kf_time_of(const kf_audit *audit, const kf_audit_gpu *on)
{
    kf_time time = {0};
    add_processes(audit, on, &time);
    kf_place own_work = add_waits(audit, on, &time);
    time.host_bound = time.steady.ns && on->cost.launches >= STEADY_LAUNCHES &&
                      kf_busy_percent(time.steady) < HOST_BOUND_PERCENT;
    if (time.host_bound)
        add_host(audit, on, own_work, &time);
    time.hides_kernels =
        time.host_bound &&
        time.wait_ns[KF_WAIT_SYNC] + time.wait_ns[KF_WAIT_COPY] < (double)on->cost.time_ns / 2;
    drop_minor_items(&time);
    add_kernels(audit, on, &time);
    drop_minor_items(&time);
    return time;
}
