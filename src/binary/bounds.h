/* The limits on input. docs/binaries.md states them, beside the largest real cases. */
#ifndef KF_BINARY_BOUNDS_H
#define KF_BINARY_BOUNDS_H

#include <stdint.h>

#define KF_MIB (UINT64_C(1) << 20)

#define KF_MAX_PIPE_BYTES (4096 * KF_MIB)
#define KF_MAX_IMAGES 4096 /* in a fatbin */
#define KF_MAX_NESTING 4   /* archives in archives */
#define KF_MAX_MEMBER_NAME 4096
#define KF_MAX_JOBS 256

#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define KF_MAX_IMAGE_BYTES (1024 * KF_MIB)
/* A part of a zip member up to this size is copied to memory, where it can be read in any order.
 * A larger one is read as it is inflated, through a ring. */
#define KF_SMALL_MEMBER (16 * KF_MIB)
#define KF_RING_BYTES (4 * KF_MIB)
#else /* so that small inputs take every path */
#define KF_MAX_IMAGE_BYTES (32 * KF_MIB)
#define KF_SMALL_MEMBER 2048
#define KF_RING_BYTES 16384
#endif

/* All that is unpacked from a file may come to the base plus the ratio times its size. */
#define KF_EXPANSION_BASE (1024 * KF_MIB)
#define KF_EXPANSION_RATIO 200

#endif
