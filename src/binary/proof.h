/* Which other launches do the same work as a given one, as far as a kernel's PTX proves it.
 * docs/shapes.md has the argument. */
#ifndef KF_BINARY_PROOF_H
#define KF_BINARY_PROOF_H

#include "binary/shape_summary.h"

#include <kernfit/binary.h>

#include <stdbool.h>

/* It does not point into the text, and never changes, so threads may share it. */
typedef struct kf_proof kf_proof;

/* What may differ between two launches. Of the masks, bit 0 is x, 1 is y and 2 is z. */
typedef struct kf_freedom {
    uint32_t block_sides; /* where the block may change */
    uint32_t grid_sides;  /* of those, where a grid-stride loop lets the total of threads change */
    bool whole_warps;     /* the block's x must be a multiple of 32, in both launches */
    const char *reason;   /* why no side may change, as in kf_shape; else NULL */
} kf_freedom;

typedef struct kf_grid_and_block {
    kf_dim3 grid, block;
} kf_grid_and_block;

/* A kernel that the text lacks gets a proof with no freedom. NULL if memory ran out. */
kf_proof *kf_proof_new(kf_summaries *all, const char *symbol);
void kf_proof_free(kf_proof *proof);

kf_freedom kf_proof_freedom(const kf_proof *proof);

/* Whether `other` does the same work as `own`. `parameters` are the launch's, as cuLaunchKernel
 * takes them, or NULL if they are not known. It allocates nothing, and runs before each launch. */
bool kf_proof_allows(const kf_proof *proof, const kf_grid_and_block *own,
                     const kf_grid_and_block *other, void *const *parameters);

#endif
