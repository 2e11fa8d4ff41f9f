/* For --tune: what is proved of a kernel, from the PTX that its machine code was made from. */
#include "base/array.h"
#include "inject/recorder.h"
#include "os/thread.h"

#include <stdlib.h>

#define MAX_KEPT ((size_t)64 << 20) /* bytes of PTX, besides the latest */

typedef struct proved {
    kf_link link;
    const void *key[2];
    bool is_done;
    kf_proof *proof;
} proved;

/* Reading a module's PTX takes far longer than proving one kernel, so it is kept for the others. */
typedef struct source {
    const kf_seen_image *image;
    int64_t number; /* among the image's targets */
    char *text;
    kf_summaries summaries;
} source;

static kf_mutex lock;
static kf_map proofs;
static source *sources;
static size_t source_count, kept_bytes;

/* The number of the PTX that the GPU's code is from, or KF_UNKNOWN. The driver tells its
 * architecture, but not whether that has an `a` or an `f`, which the preprocessor sees. */
static int64_t source_of(const kf_binary *binary, const kf_gpu *gpu, int32_t arch)
{
    const kf_module *module = kf_binary_module(binary, 0);
    int64_t loaded =
        module ? kf_target_choose(gpu, module->targets, module->target_count, NULL) : KF_UNKNOWN;
    int64_t found = KF_UNKNOWN, count = 0;
    for (uint32_t i = 0; loaded >= 0 && i < module->target_count; i++) {
        const kf_target *each = &module->targets[i];
        if (each->kind == KF_CODE_PTX && each->arch == arch &&
            each->variant == module->targets[loaded].variant) {
            found = i;
            count++;
        }
    }
    return count == 1 && kf_binary_module_count(binary) == 1 ? found : KF_UNKNOWN;
}

static void drop_sources(void)
{
    for (size_t i = 0; i < source_count; i++) {
        kf_summaries_free(&sources[i].summaries);
        free(sources[i].text);
    }
    source_count = kept_bytes = 0;
}

/* Takes `text`, which may be NULL. */
static source *keep(const kf_seen_image *image, int64_t number, char *text)
{
    if (kept_bytes > MAX_KEPT)
        drop_sources();
    if (!text || !KF_ARRAY_GROW(sources, source_count)) {
        free(text);
        return NULL;
    }
    source *kept = &sources[source_count++];
    *kept = (source){.image = image, .number = number, .text = text};
    size_t length = strlen(text);
    kf_summaries_start(&kept->summaries, text, length);
    kept_bytes += length;
    return kept;
}

static source *read_source(const kf_seen_image *image, int64_t number, const char *symbol,
                           int32_t arch)
{
    for (size_t i = 0; i < source_count; i++)
        if (sources[i].image == image && sources[i].number == number)
            return &sources[i];
    kf_binary *binary = kf_image_binary(image, symbol, arch);
    char *text = NULL;
    const kf_entry *entry;
    for (size_t i = 0; binary && !text && (entry = kf_binary_entry(binary, i)); i++)
        if (entry->image == number && entry->ptx)
            text = strdup(entry->ptx);
    kf_binary_free(binary);
    return keep(image, number, text);
}

static kf_proof *prove(const kf_seen_image *image, const kf_seen_kernel *kernel, int32_t arch)
{
    /* Most of a framework's images have no such PTX, and their headers tell. */
    kf_binary *binary = kf_image_binary(image, kernel->name, 1);
    int64_t number = binary ? source_of(binary, &kernel->key.gpu->gpu, arch) : KF_UNKNOWN;
    kf_binary_free(binary);
    source *ptx = number == KF_UNKNOWN ? NULL : read_source(image, number, kernel->name, arch);
    return ptx ? kf_proof_new(&ptx->summaries, kernel->name) : NULL;
}

const kf_proof *kf_image_proof(const kf_seen_image *image, const kf_seen_kernel *kernel,
                               int32_t ptx_arch)
{
    const void *key[] = {image, kernel};
    proved *known = image ? kf_map_get(&proofs, key, sizeof key, sizeof *known) : NULL;
    if (!known)
        return NULL;
    kf_mutex_lock(&lock);
    if (!known->is_done)
        known->proof = prove(image, kernel, ptx_arch);
    known->is_done = true;
    kf_mutex_unlock(&lock);
    return known->proof;
}
