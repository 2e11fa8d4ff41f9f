/* For --tune: the image that a function was loaded from.
 *
 * Every handle is followed back to the image that the program loaded, never matched by name: two
 * modules may have different kernels of one name. A handle whose origin was not seen has no PTX. */
#include "base/hash.h"
#include "binary/image.h"
#include "inject/recorder.h"
#include "os/file.h"
#include "os/thread.h"

#include <elf.h>
#include <stdlib.h>

#define MAX_COPY ((size_t)256 << 20)
#define STAMPED_BYTES 4096

struct kf_seen_image {
    const void *bytes; /* NULL once it is unloaded */
    size_t size;
    void *copy;     /* NULL if the bytes are a constant of the program */
    uint64_t stamp; /* of such a constant, whose library may be closed */
};

/* Of a module, a library, a kernel or a function. */
typedef struct origin {
    kf_link link;
    const void *handle;
    kf_seen_image *image;  /* may be NULL */
    kf_cu_context context; /* with which the handle ends, or NULL */
    struct origin *earlier;
    bool is_listed;
} origin;

static kf_mutex lock;
static kf_map origins;
static origin *latest;

/* ---- Loading ---- */

static uint64_t stamp_of(const kf_seen_image *image)
{
    return kf_hash_bytes(image->bytes, kf_min(image->size, STAMPED_BYTES));
}

/* Takes `copy`, which may be NULL. */
static kf_seen_image *keep(const void *bytes, size_t size, void *copy)
{
    bool may_have_ptx = size > SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) != 0;
    kf_seen_image *image = may_have_ptx ? malloc(sizeof *image) : NULL;
    if (!image) {
        free(copy);
        return NULL;
    }
    if (!copy && !kf_is_constant(bytes, size))
        bytes = copy = size <= MAX_COPY && (copy = malloc(size)) ? memcpy(copy, bytes, size) : NULL;
    *image = (kf_seen_image){bytes, size, copy, 0};
    image->stamp = bytes ? stamp_of(image) : 0;
    return image;
}

static kf_seen_image *image_in_memory(const void *bytes)
{
    size_t size = kf_image_length(&bytes);
    return keep(bytes, size, NULL);
}

static kf_seen_image *image_in_file(const void *path)
{
    kf_file file;
    char *bytes = NULL;
    size_t size = 0;
    if (kf_file_stat(path).kind != KF_FILE_REGULAR || !kf_file_open(path, false, &file))
        return NULL;
    kf_status status = kf_file_read_all(&file, path, MAX_COPY, &bytes, &size, NULL);
    kf_file_close(&file);
    return keep(bytes, status == KF_OK ? size : 0, bytes);
}

/* For a call whose first argument gets a handle, and whose second tells its image. */
static void set_origin(const kf_api_event *event, kf_seen_image *(*image_of)(const void *),
                       bool ends_with_context)
{
    const void *handle = *(void **)kf_pointer_argument(event, 0);
    origin *known = kf_map_get(&origins, &handle, sizeof handle, sizeof *known);
    if (!known)
        return;
    kf_seen_image *image = image_of(kf_pointer_argument(event, 1));
    kf_mutex_lock(&lock);
    known->image = image;
    known->context = ends_with_context ? event->context : NULL;
    if (!known->is_listed) {
        known->is_listed = true;
        known->earlier = latest;
        latest = known;
    }
    kf_mutex_unlock(&lock);
}

kf_seen_image *kf_image_of(const void *handle)
{
    const origin *known = kf_map_find(&origins, &handle, sizeof handle);
    kf_mutex_lock(&lock);
    kf_seen_image *image = known && known->image && known->image->bytes ? known->image : NULL;
    kf_mutex_unlock(&lock);
    return image;
}

static void unload(kf_seen_image *image)
{
    if (!image)
        return;
    kf_mutex_lock(&lock);
    free(image->copy);
    image->bytes = image->copy = NULL;
    kf_mutex_unlock(&lock);
}

void kf_images_follow(uint32_t id, const kf_api_event *event)
{
    if ((id == KF_ID_cuModuleUnload || id == KF_ID_cuLibraryUnload) && !event->returning)
        unload(kf_image_of(kf_pointer_argument(event, 0)));
    if (!event->returning || *event->result)
        return;
    switch (id) {
    case KF_ID_cuModuleLoad:
    case KF_ID_cuLibraryLoadFromFile:
        set_origin(event, image_in_file, id == KF_ID_cuModuleLoad);
        break;
    case KF_ID_cuModuleLoadData:
    case KF_ID_cuModuleLoadDataEx:
    case KF_ID_cuModuleLoadFatBinary:
    case KF_ID_cuLibraryLoadData:
        set_origin(event, image_in_memory, id != KF_ID_cuLibraryLoadData);
        break;
    case KF_ID_cuLibraryGetKernel:
    case KF_ID_cuLibraryGetModule:
    case KF_ID_cuKernelGetFunction:
        set_origin(event, kf_image_of, id != KF_ID_cuLibraryGetKernel);
        break;
    default:
        break;
    }
}

void kf_images_leave(kf_cu_context context)
{
    kf_mutex_lock(&lock);
    for (origin *each = latest; each; each = each->earlier)
        if (each->context == context)
            each->image = NULL;
    kf_mutex_unlock(&lock);
}

/* ---- Reading ---- */

kf_binary *kf_image_binary(const kf_seen_image *image, const char *symbol, int32_t arch)
{
    kf_read_options options = KF_READ_OPTIONS_INIT;
    options.flags = KF_READ_NO_DEMANGLE | KF_READ_KEEP_PTX;
    options.pattern = symbol;
    options.targets = &(kf_target){.arch = arch};
    options.target_count = options.jobs = 1;
    kf_binary *binary = NULL;
    kf_mutex_lock(&lock);
    if (image->bytes && (image->copy || (kf_is_constant(image->bytes, image->size) &&
                                         stamp_of(image) == image->stamp)))
        kf_binary_read_memory(image->bytes, image->size, &options, &binary, NULL);
    kf_mutex_unlock(&lock);
    return binary;
}
