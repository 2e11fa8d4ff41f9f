/* The steps of program.c for --tune: a kernel whose time depends on its launch. */
#include "fake.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static fake_function kernels[2] = {FAKE_FUNCTION("walk", 16), FAKE_FUNCTION("walk", 16)};
static fake_function *kernel = kernels;
static kf_geometry geometry;
static unsigned best[2] = {32, 8}, base_ns = 100000, limit;
static int best_carveout = -1, attribute = -1;
static bool cooperative, counts_down;

/* Half as long again for each factor of 2 from the best block, or for another carve-out. */
static uint64_t time_of(kf_geometry ran, int carveout)
{
    double apart = best[0] ? fabs(log2((double)ran.block.x / best[0])) +
                                 fabs(log2((double)ran.block.y / best[1]))
                           : 0;
    return (uint64_t)(base_ns * (1 + (apart + (carveout != best_carveout)) / 2));
}

static void read_numbers(const char *value, unsigned *const *into)
{
    for (char *end = NULL; *into; value = end + !!*end)
        **into++ = (unsigned)strtoul(value, &end, 10);
}

/* Prints each launch as it ran. */
static void repeat(unsigned count)
{
    for (kernel->takes_ns = time_of; count; count--) {
        kernel->parameters = (void *[]){&(void *){NULL}, &limit};
        kf_cu_launch_attribute given = {.id = attribute, .value.number = 1};
        int error = attribute < 0 ? fake_launch(kernel, geometry, cooperative)
                                  : fake_launch_ex(kernel, geometry, given);
        kf_geometry ran = kernel->ran;
        limit -= counts_down;
        printf("%u %u %u %u %d %d\n", ran.grid.x, ran.grid.y, ran.block.x, ran.block.y,
               kernel->ran_with_carveout, error);
    }
}

bool take_tuning_step(const char *name, const char *value)
{
    value = value ? value : "";
    unsigned number = (unsigned)strtoul(value, NULL, 10);
    if (strcmp(name, "library") == 0)
        fake_load_library(value, kernel);
    else if (strcmp(name, "library-of") == 0)
        fake_get_kernel(kernel, &kernels[number]);
    else if (strcmp(name, "unload-library") == 0)
        fake_unload_library(kernel);
    else if (strcmp(name, "kernel") == 0)
        kernel = &kernels[number];
    else if (strcmp(name, "name") == 0)
        kernel->name = value;
    else if (strcmp(name, "ptx") == 0)
        kernel->ptx_arch = (int)number;
    else if (strcmp(name, "max-threads") == 0)
        kernel->max_threads = (int)number;
    else if (strcmp(name, "refuse-over") == 0)
        kernel->refuses_over = (int)number;
    else if (strcmp(name, "shape") == 0)
        read_numbers(value, (unsigned *[]){&geometry.grid.x, &geometry.grid.y, &geometry.block.x,
                                           &geometry.block.y, &geometry.dynamic_smem, NULL});
    else if (strcmp(name, "best") == 0)
        read_numbers(value, (unsigned *[]){&best[0], &best[1], NULL});
    else if (strcmp(name, "best-carveout") == 0)
        best_carveout = (int)number;
    else if (strcmp(name, "ns") == 0)
        base_ns = number;
    else if (strcmp(name, "block-ns") == 0)
        fake_set_block_ns(number);
    else if (strcmp(name, "limit") == 0)
        limit = number;
    else if (strcmp(name, "with-attribute") == 0)
        attribute = (int)number;
    else if (strcmp(name, "together") == 0)
        cooperative = true;
    else if (strcmp(name, "count-down") == 0)
        counts_down = true;
    else if (strcmp(name, "stick") == 0)
        fake_stick();
    else if (strcmp(name, "queue") == 0)
        fake_hold_times();
    else if (strcmp(name, "repeat") == 0)
        repeat(number);
    else
        return false;
    geometry.grid.z = geometry.block.z = 1;
    return true;
}
