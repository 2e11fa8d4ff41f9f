/* One image: fetched, decompressed, parsed, and turned into records. */
#include "binary/reader.h"

#include <lz4.h>
#include <zstd.h>

/* Memory does not grow with the threads. Each may keep buffers, which spares the page faults, for
 * images up to its share of one budget. Larger images take turns within another. */
#define KEPT_BUDGET (128 * KF_MIB)
#define LARGE_BUDGET (384 * KF_MIB)

typedef struct buffer {
    uint8_t *bytes;
    size_t size;
} buffer;

typedef struct bench {
    struct bench *next;
    ZSTD_DCtx *zstd;
    buffer stored, unpacked;
} bench;

typedef struct kf_workshop {
    pthread_mutex_t lock;
    pthread_cond_t freed;
    bench *idle;
    uint64_t share, large_bytes;
} kf_workshop;

kf_workshop *kf_workshop_new(size_t threads)
{
    kf_workshop *workshop = malloc(sizeof *workshop);
    if (workshop)
        *workshop = (kf_workshop){.lock = PTHREAD_MUTEX_INITIALIZER,
                                  .freed = PTHREAD_COND_INITIALIZER,
                                  .share = KEPT_BUDGET / threads};
    return workshop;
}

static void free_bench(bench *tools)
{
    ZSTD_freeDCtx(tools->zstd);
    free(tools->stored.bytes);
    free(tools->unpacked.bytes);
    free(tools);
}

void kf_workshop_free(kf_workshop *workshop)
{
    for (bench *tools = workshop->idle, *next; tools; tools = next) {
        next = tools->next;
        free_bench(tools);
    }
    pthread_cond_destroy(&workshop->freed);
    pthread_mutex_destroy(&workshop->lock);
    free(workshop);
}

/* `large` is the bytes of a large image, or 0. */
static bench *take_bench(kf_workshop *workshop, uint64_t large)
{
    pthread_mutex_lock(&workshop->lock);
    while (large && workshop->large_bytes && workshop->large_bytes + large > LARGE_BUDGET)
        pthread_cond_wait(&workshop->freed, &workshop->lock);
    workshop->large_bytes += large;
    bench *tools = workshop->idle;
    if (tools)
        workshop->idle = tools->next;
    pthread_mutex_unlock(&workshop->lock);
    return tools ? tools : calloc(1, sizeof *tools);
}

static void return_bench(kf_workshop *workshop, bench *tools, uint64_t large)
{
    if (tools && large)
        free_bench(tools);
    pthread_mutex_lock(&workshop->lock);
    if (large) {
        workshop->large_bytes -= large;
        pthread_cond_broadcast(&workshop->freed);
    } else if (tools) {
        tools->next = workshop->idle;
        workshop->idle = tools;
    }
    pthread_mutex_unlock(&workshop->lock);
}

static bool reserve(buffer *space, size_t size)
{
    if (size < space->size)
        return true;
    uint8_t *larger = realloc(space->bytes, size + 1); /* it keeps the pages already touched */
    if (larger)
        *space = (buffer){larger, size + 1};
    return larger != NULL;
}

kf_status kf_image_admit(const kf_image *image, const kf_source *source, kf_error *error)
{
    uint64_t size = kf_max(image->size, image->stored);
    if (size > KF_MAX_IMAGE_BYTES)
        return KF_FAIL(error, KF_ERR_LIMIT, "its %" PRIu64 " bytes are past the limit of 1 GiB",
                       size);
    if (image->scrambled)
        return KF_FAIL(error, KF_ERR_UNSUPPORTED, "it is obfuscated");
    return image->codec ? kf_input_charge(source->input, image->size, error) : KF_OK;
}

static kf_status decompress(const kf_image *image, const uint8_t *stored, bench *tools,
                            kf_error *error)
{
    if (!reserve(&tools->unpacked, image->size))
        return KF_NO_MEMORY(error);
    uint8_t *out = tools->unpacked.bytes;
    size_t size;
    if (image->codec == KF_CODEC_LZ4) {
        int result = LZ4_decompress_safe((const char *)stored, (char *)out, (int)image->stored,
                                         (int)image->size);
        if (result < 0)
            return KF_DAMAGED(error, "damaged LZ4 data");
        size = (size_t)result;
    } else {
        if (!tools->zstd && !(tools->zstd = ZSTD_createDCtx()))
            return KF_NO_MEMORY(error);
        size = ZSTD_decompressDCtx(tools->zstd, out, image->size, stored, image->stored);
        if (ZSTD_isError(size))
            return KF_DAMAGED(error, "damaged zstd data: %s", ZSTD_getErrorName(size));
    }
    if (size != image->size)
        return KF_DAMAGED(error, "damaged: it unpacks to %zu bytes, not %" PRIu64, size,
                          image->size);
    return KF_OK;
}

static kf_status fetch(const kf_image *image, const kf_source *source, bench *tools,
                       const uint8_t **bytes, kf_error *error)
{
    *bytes = image->copy ? image->copy : kf_source_view(source, image->offset, image->stored);
    kf_status status = KF_OK;
    if (!*bytes) {
        buffer *space = image->codec ? &tools->stored : &tools->unpacked;
        if (!reserve(space, image->stored))
            return KF_NO_MEMORY(error);
        *bytes = space->bytes;
        status = kf_source_read(source, image->offset, space->bytes, image->stored, error);
    }
    if (status == KF_OK && image->codec != KF_CODEC_NONE) {
        status = decompress(image, *bytes, tools, error);
        *bytes = tools->unpacked.bytes;
    }
    return status;
}

static kf_status keep_kernels(kf_image *image, kf_reader *reader, const kf_code *code,
                              kf_error *error)
{
    for (size_t i = 0; i < code->count; i++) {
        const kf_parsed *parsed = &code->kernels[i];
        kf_symbol *symbol = kf_symbols_add(reader->symbols, parsed->kernel.name,
                                           parsed->name_length, &reader->options);
        if (!symbol)
            return KF_NO_MEMORY(error);
        if (!symbol->wanted)
            continue;
        if (!image->records && !(image->records = calloc(code->count - i, sizeof(kf_record))))
            return KF_NO_MEMORY(error);
        kf_record *record = &image->records[image->record_count++];
        record->symbol = symbol;
        record->kernel = parsed->kernel;
        record->kernel.name = symbol->text;
        record->entry = (kf_entry){
            .size = sizeof(kf_entry), .kernel = &record->kernel, .demangled = symbol->demangled};
        if (parsed->code && (reader->options.flags & KF_READ_HASH_CODE))
            record->entry.code_hash = kf_hash_bytes(parsed->code, parsed->code_length);
    }
    return KF_OK;
}

static kf_status read_image(kf_image *image, kf_reader *reader, const kf_source *source,
                            bench *tools, kf_error *error)
{
    kf_source unpacked = {.input = source->input, .size = image->size};
    kf_status status = fetch(image, source, tools, &unpacked.bytes, error);
    if (status != KF_OK)
        return status;
    kf_code code;
    if (image->target.kind == KF_CODE_PTX) {
        status = kf_ptx_parse(unpacked.bytes, unpacked.size, &code, error);
    } else {
        status = kf_cubin_parse(&unpacked, &code, error);
        if (status == KF_OK && image->bare)
            image->target = code.target;
    }
    if (status == KF_OK)
        status = keep_kernels(image, reader, &code, error);
    free(code.kernels);
    return status;
}

void kf_image_fail(kf_image *image, kf_reader *reader, const kf_error *error)
{
    image->problem = error->status == KF_ERR_MEMORY ? NULL : malloc(sizeof *error);
    if (image->problem)
        *image->problem = *error;
    else
        reader->progress.stop = KF_ERR_MEMORY;
}

void kf_image_read(kf_image *image, kf_reader *reader, const kf_source *source)
{
    if (reader->progress.stop != KF_OK)
        return;
    uint64_t bytes = image->size + (image->codec ? image->stored : 0);
    uint64_t large = bytes > reader->workshop->share ? bytes : 0;
    bench *tools = take_bench(reader->workshop, large);
    kf_error error;
    if ((tools ? read_image(image, reader, source, tools, &error) : KF_NO_MEMORY(&error)) != KF_OK)
        kf_image_fail(image, reader, &error);
    free(image->copy);
    image->copy = NULL;
    return_bench(reader->workshop, tools, large);
}
