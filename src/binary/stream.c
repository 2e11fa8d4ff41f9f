/* A zip member, unpacked as it is read. A ring keeps the last few megabytes; a read from before
 * those resumes from a copy of the inflater, taken as it first went by. */
#include "binary/bounds.h"
#include "binary/source.h"

#include <zlib.h>

enum {
    FIRST_STEP = 4 << 10, /* most members are dropped after one look, so steps start small */
    LARGEST_STEP = 256 << 10,
    MAX_PASSES = 8
};

#define MARK_SPACING (2 * KF_RING_BYTES)

typedef struct mark {
    struct mark *earlier;
    uint64_t consumed, produced;
    z_stream inflater;
} mark;

struct kf_stream {
    kf_source packed;
    bool deflated;
    uint64_t size;
    uint32_t expected_crc;
    mark *marks;

    uint64_t consumed, produced;
    uint64_t resumed; /* the ring holds nothing from before here */
    uint64_t work;    /* bytes unpacked, repeats included */
    uint64_t checked; /* bytes in `crc` */
    uint32_t crc;
    z_stream inflater;
    kf_error failure; /* a failure is final */
    size_t ring_size, buffer_size;
    uint8_t *buffer; /* of packed bytes; it follows the ring */
    uint8_t ring[];
};

kf_stream *kf_stream_open(const kf_source *packed, bool deflated, uint64_t size, uint32_t crc)
{
    size_t ring_size = kf_min(size, KF_RING_BYTES),
           buffer_size = kf_min(packed->size, LARGEST_STEP);
    kf_stream *stream = malloc(sizeof *stream + ring_size + buffer_size);
    if (!stream)
        return NULL;
    *stream = (kf_stream){.packed = *packed,
                          .deflated = deflated,
                          .size = size,
                          .expected_crc = crc,
                          .ring_size = ring_size,
                          .buffer_size = buffer_size,
                          .buffer = stream->ring + ring_size};
    if (inflateInit2(&stream->inflater, -MAX_WBITS) != Z_OK) {
        free(stream);
        return NULL;
    }
    return stream;
}

void kf_stream_close(kf_stream *stream)
{
    for (mark *at = stream->marks, *earlier; at; at = earlier) {
        earlier = at->earlier;
        inflateEnd(&at->inflater);
        free(at);
    }
    inflateEnd(&stream->inflater);
    free(stream);
}

static size_t step_after(uint64_t bytes)
{
    return kf_min(kf_max(bytes, FIRST_STEP), LARGEST_STEP);
}

static kf_status refill(kf_stream *stream)
{
    size_t length = kf_min(step_after(stream->consumed), stream->packed.size - stream->consumed);
    uint64_t offset = stream->consumed;
    stream->consumed += length;
    stream->inflater.next_in = stream->buffer;
    stream->inflater.avail_in = (uInt)length;
    return kf_source_read(&stream->packed, offset, stream->buffer, length, &stream->failure);
}

static kf_status inflate_into(kf_stream *stream, uint8_t *out, size_t length)
{
    z_stream *inflater = &stream->inflater;
    inflater->next_out = out;
    inflater->avail_out = (uInt)length;
    while (inflater->avail_out > 0) {
        kf_status status = inflater->avail_in == 0 ? refill(stream) : KF_OK;
        if (status != KF_OK)
            return status;
        int result = inflate(inflater, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR)
            return KF_NO_MEMORY(&stream->failure);
        if (result != Z_OK && inflater->avail_out > 0)
            return KF_DAMAGED(&stream->failure, "damaged zip member: %s",
                              inflater->msg ? inflater->msg : "its data ends early");
    }
    return KF_OK;
}

static kf_status add_mark(kf_stream *stream)
{
    mark *made = malloc(sizeof *made);
    if (!made || inflateCopy(&made->inflater, &stream->inflater) != Z_OK) {
        free(made);
        return KF_NO_MEMORY(&stream->failure);
    }
    made->consumed = stream->consumed - stream->inflater.avail_in;
    made->produced = stream->produced;
    made->earlier = stream->marks;
    stream->marks = made;
    return KF_OK;
}

/* Takes note of bytes that are unpacked for the first time. */
static kf_status check(kf_stream *stream, const uint8_t *bytes, size_t length)
{
    stream->crc = (uint32_t)crc32(stream->crc, bytes, (uInt)length);
    stream->checked += length;
    if (stream->checked == stream->size && stream->crc != stream->expected_crc)
        return KF_DAMAGED(&stream->failure, "damaged zip member: its checksum is wrong");
    return stream->checked % MARK_SPACING == 0 ? add_mark(stream) : KF_OK;
}

static kf_status advance(kf_stream *stream)
{
    size_t at = stream->produced % stream->ring_size;
    size_t length = kf_min(kf_min(step_after(stream->produced), stream->ring_size - at),
                           stream->size - stream->produced);
    if ((stream->work += length) / MAX_PASSES > stream->size)
        return KF_FAIL(&stream->failure, KF_ERR_LIMIT,
                       "its layout needs more than the limit of %d passes; unpack it first",
                       MAX_PASSES);
    uint8_t *out = stream->ring + at;
    kf_status status = stream->deflated ? inflate_into(stream, out, length)
                                        : kf_source_read(&stream->packed, stream->produced, out,
                                                         length, &stream->failure);
    stream->produced += length;
    return status == KF_OK && stream->produced > stream->checked ? check(stream, out, length)
                                                                 : status;
}

/* Moves to the last mark at or before `offset`, or to the start. */
static void jump(kf_stream *stream, uint64_t offset)
{
    mark *to = stream->marks;
    while (to && to->produced > offset)
        to = to->earlier;
    if (to) {
        inflateEnd(&stream->inflater);
        stream->inflater = (z_stream){0};
        if (inflateCopy(&stream->inflater, &to->inflater) != Z_OK)
            kf_error_set(&stream->failure, KF_ERR_MEMORY, "out of memory");
    } else {
        inflateReset(&stream->inflater);
    }
    stream->inflater.avail_in = 0;
    stream->consumed = to ? to->consumed : 0;
    stream->resumed = stream->produced = to ? to->produced : 0;
}

kf_status kf_stream_read(kf_stream *stream, uint64_t offset, uint8_t *out, size_t length,
                         kf_error *error)
{
    bool behind = offset < stream->resumed || offset + stream->ring_size < stream->produced;
    bool far_ahead = kf_min(offset, stream->checked) > stream->produced + MARK_SPACING;
    if ((behind || far_ahead) && stream->failure.status == KF_OK)
        jump(stream, offset);
    while (length > 0 && stream->failure.status == KF_OK) {
        if (offset >= stream->produced) {
            advance(stream);
            continue;
        }
        size_t at = offset % stream->ring_size;
        size_t part = kf_min(kf_min(length, stream->produced - offset), stream->ring_size - at);
        memcpy(out, stream->ring + at, part);
        out += part;
        offset += part;
        length -= part;
    }
    if (stream->failure.status != KF_OK)
        *error = stream->failure;
    return stream->failure.status;
}

kf_status kf_stream_verify(kf_stream *stream, kf_error *error)
{
    uint8_t last;
    return kf_stream_read(stream, stream->size - 1, &last, 1, error);
}
