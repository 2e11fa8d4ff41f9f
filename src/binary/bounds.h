/* The limits on input. docs/binaries.md states them, beside the largest real cases. */
#ifndef KF_BINARY_BOUNDS_H
#define KF_BINARY_BOUNDS_H

#include <stdint.h>

#define KF_MIB (UINT64_C(1) << 20)

#define KF_MAX_IMAGE_BYTES (1024 * KF_MIB)
#define KF_MAX_PIPE_BYTES (4096 * KF_MIB)
#define KF_MAX_IMAGES 4096 /* in a fatbin */
#define KF_MAX_NESTING 4   /* archives in archives */
#define KF_MAX_MEMBER_NAME 4096
#define KF_MAX_JOBS 256

/* All that is unpacked from a file may come to the base plus the ratio times its size. */
#define KF_EXPANSION_BASE (1024 * KF_MIB)
#define KF_EXPANSION_RATIO 200

#endif
