/* The images of one file, queued for the threads.
 *
 * From a stream their bytes must be copied as they go by. Those are sent off a few megabytes at a
 * time, so that other threads decompress one batch while this one inflates the next. */
#ifndef KF_BINARY_BATCH_H
#define KF_BINARY_BATCH_H

#include "binary/reader.h"

typedef struct kf_batch {
    kf_reader *reader;
    const kf_source *source;
    kf_image **images;
    size_t count;
    uint64_t bytes;
    kf_loop loop;
} kf_batch;

typedef struct kf_batches {
    kf_batch both[2];
    int filling;
} kf_batches;

void kf_batches_init(kf_batches *batches, kf_reader *reader, const kf_source *source);

/* Queues an image. One that is past a limit gets its problem instead. */
kf_status kf_batches_add(kf_batches *batches, kf_image *image, kf_error *error);

/* Returns once every image is read. Call it after a failure too. */
void kf_batches_finish(kf_batches *batches);

#endif
