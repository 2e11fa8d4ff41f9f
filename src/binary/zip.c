/* Wheels and other zips. minizip lists the members; it has one cursor to an archive, so stream.c
 * unpacks them, on many threads. */
#include "binary/reader.h"

#include <minizip/unzip.h>

enum { METHOD_STORED = 0, FLAG_ENCRYPTED = 1, PAGE = 512 };

typedef struct member {
    kf_node *node;
    uint64_t offset, stored, size;
    uint32_t crc;
    bool deflated;
} member;

typedef struct zip {
    kf_node *node;
    const kf_source *source;
    member *members; /* the readable ones */
    const member **by_label;
    size_t count;
    uint64_t stored_bytes;
} zip;

/* ---- A source as minizip's file ---- */

/* minizip reads a byte at a time, by turns from the directory and from members' headers. */
typedef struct cursor {
    const kf_source *source;
    uint64_t at;
    uint8_t *directory; /* from there to the end, once its place is known */
    uint64_t directory_start;
    uint8_t page[PAGE];
    uint64_t page_start, page_length;
    kf_error failure;
} cursor;

static uLong cursor_read(void *opaque, void *file, void *out, uLong wanted)
{
    (void)opaque;
    cursor *from = file;
    uint64_t at = from->at, size = from->source->size;
    if (at >= size || from->failure.status != KF_OK)
        return 0;
    size_t length = kf_min(wanted, size - at);
    from->at += length;
    if (from->directory && at >= from->directory_start) {
        memcpy(out, from->directory + (at - from->directory_start), length);
        return length;
    }
    if (length > PAGE)
        return kf_source_read(from->source, at, out, length, &from->failure) ? 0 : length;
    if (at < from->page_start || !kf_fits(at - from->page_start, length, from->page_length)) {
        from->page_start = at;
        from->page_length = kf_min(PAGE, size - at);
        if (kf_source_read(from->source, at, from->page, from->page_length, &from->failure))
            return 0;
    }
    memcpy(out, from->page + (at - from->page_start), length);
    return length;
}

static long cursor_seek(void *opaque, void *file, ZPOS64_T offset, int origin)
{
    (void)opaque;
    cursor *from = file;
    from->at = offset + (origin == ZLIB_FILEFUNC_SEEK_CUR   ? from->at
                         : origin == ZLIB_FILEFUNC_SEEK_END ? from->source->size
                                                            : 0);
    return 0;
}

static ZPOS64_T cursor_tell(void *opaque, void *file)
{
    (void)opaque;
    return ((const cursor *)file)->at;
}

static void *cursor_open(void *opaque, const void *name, int mode)
{
    (void)name, (void)mode;
    return opaque;
}

static int cursor_close(void *opaque, void *file)
{
    (void)opaque, (void)file;
    return 0;
}

/* minizip takes a short read for the end of the list unless this says that it is an error. */
static int cursor_error(void *opaque, void *file)
{
    (void)opaque, (void)file;
    return 1;
}

/* ---- Listing ---- */

/* Where the current member's bytes are, or why they can't be read. */
static const char *locate(zip *archive, unzFile file, const unz_file_info64 *info, uint64_t *offset)
{
    if (info->flag & FLAG_ENCRYPTED)
        return "it is encrypted";
    if (info->compression_method != METHOD_STORED && info->compression_method != Z_DEFLATED)
        return "it is packed by a method other than deflate";
    if (unzOpenCurrentFile2(file, NULL, NULL, 1) != UNZ_OK)
        return "damaged zip member: its header disagrees with the directory";
    *offset = unzGetCurrentFileZStreamPos64(file);
    unzCloseCurrentFile(file);
    if (!kf_fits(*offset, info->compressed_size, archive->source->size))
        return "damaged zip member: it goes past the end of the zip";
    return NULL;
}

static kf_status list_member(zip *archive, unzFile file, kf_error *error)
{
    unz_file_info64 info;
    char name[KF_MAX_MEMBER_NAME];
    if (unzGetCurrentFileInfo64(file, &info, name, sizeof name, NULL, 0, NULL, 0) != UNZ_OK)
        return KF_DAMAGED(error, "damaged zip: its directory is malformed");
    if (info.uncompressed_size == 0)
        return KF_OK;
    kf_node *node = archive->node;
    member *members = kf_grow(archive->members, archive->count, sizeof *members);
    if (!members)
        return KF_NO_MEMORY(error);
    archive->members = members;
    kf_status status = kf_node_add(node, name, kf_min(info.size_filename, sizeof name), error);
    if (status != KF_OK)
        return status;

    uint64_t offset;
    const char *fault = locate(archive, file, &info, &offset);
    if (fault) {
        kf_node_complain(&node->children[node->child_count - 1], KF_ERR_FORMAT, "%s", fault);
        return KF_OK;
    }
    if ((archive->stored_bytes += info.compressed_size) > archive->source->size)
        return KF_DAMAGED(error, "damaged zip, or a zip bomb: its members overlap");
    members[archive->count++] = (member){.offset = offset,
                                         .stored = info.compressed_size,
                                         .size = info.uncompressed_size,
                                         .crc = (uint32_t)info.crc,
                                         .deflated = info.compression_method == Z_DEFLATED};
    return KF_OK;
}

static kf_status list_open(zip *archive, unzFile file, cursor *from, kf_error *error)
{
    unz_global_info64 info;
    if (unzGetGlobalInfo64(file, &info) != UNZ_OK || info.number_entry == 0)
        return KF_OK;
    from->directory_start = kf_min(unzGetOffset64(file), from->source->size);
    kf_status status =
        kf_source_load(from->source, from->directory_start,
                       from->source->size - from->directory_start, &from->directory, error);
    int result = unzGoToFirstFile(file);
    uint64_t listed = 0;
    for (; status == KF_OK && result == UNZ_OK; listed++) {
        status = list_member(archive, file, error);
        result = unzGoToNextFile(file);
    }
    if (status == KF_OK && listed < info.number_entry)
        return KF_DAMAGED(error, "damaged zip: its directory is malformed");
    return status;
}

static kf_status list_members(zip *archive, kf_error *error)
{
    cursor from = {.source = archive->source};
    zlib_filefunc64_def calls = {.zopen64_file = cursor_open,
                                 .zread_file = cursor_read,
                                 .ztell64_file = cursor_tell,
                                 .zseek64_file = cursor_seek,
                                 .zclose_file = cursor_close,
                                 .zerror_file = cursor_error,
                                 .opaque = &from};
    unzFile file = unzOpen2_64("", &calls);
    kf_status status = file ? list_open(archive, file, &from, error)
                            : KF_DAMAGED(error, "cut short or damaged: the zip has no directory");
    unzClose(file);
    free(from.directory);
    if (from.failure.status == KF_OK)
        return status;
    *error = from.failure;
    return error->status;
}

/* ---- Reading ---- */

static kf_status open_member(const zip *archive, const member *item, kf_source *out,
                             kf_error *error)
{
    kf_source packed = kf_source_slice(archive->source, item->offset, item->stored);
    *out = (kf_source){.input = packed.input,
                       .stream = kf_stream_open(&packed, item->deflated, item->size, item->crc),
                       .size = item->size};
    return out->stream ? KF_OK : KF_NO_MEMORY(error);
}

static int by_label(const void *a, const void *b)
{
    return strcmp((*(const member *const *)a)->node->label,
                  (*(const member *const *)b)->node->label);
}

static kf_status load_sibling(const kf_node *node, const char *label, uint64_t limit,
                              uint8_t **text, kf_error *error)
{
    const zip *archive = node->container;
    const member *key = &(member){.node = &(kf_node){.label = (char *)label}};
    const member **found =
        bsearch(&key, archive->by_label, archive->count, sizeof(member *), by_label);
    if (!found || (*found)->size > limit)
        return KF_OK;
    kf_source contents;
    kf_status status = kf_input_charge(archive->source->input, (*found)->size, error);
    if (status != KF_OK || (status = open_member(archive, *found, &contents, error)) != KF_OK)
        return status;
    status = kf_source_load(&contents, 0, contents.size, text, error);
    kf_stream_close(contents.stream);
    return status;
}

static void read_member(void *context, size_t index)
{
    const zip *archive = context;
    const member *item = &archive->members[index];
    kf_source contents;
    kf_error error;
    if (open_member(archive, item, &contents, &error) != KF_OK) {
        kf_node_report(item->node, &error);
        return;
    }
    kf_node_read(item->node, &contents);
    kf_stream_close(contents.stream);
}

static int largest_first(const void *left, const void *right)
{
    const member *a = left, *b = right;
    return (a->size < b->size) - (a->size > b->size);
}

static kf_status read_members(zip *archive, kf_error *error)
{
    kf_node *node = archive->node;
    size_t next = 0;
    for (kf_node *child = node->children; next < archive->count; child++) {
        if (child->problem_count)
            continue;
        archive->members[next++].node = child;
        child->whole_stream = true;
        child->sibling = load_sibling;
        child->container = archive;
    }
    /* Inflating one member takes one thread, so the longest must not start last. */
    if (!archive->source->stream)
        qsort(archive->members, archive->count, sizeof(member), largest_first);
    if (!(archive->by_label = calloc(archive->count, sizeof(member *))))
        return KF_NO_MEMORY(error);
    for (size_t i = 0; i < archive->count; i++)
        archive->by_label[i] = &archive->members[i];
    qsort(archive->by_label, archive->count, sizeof(member *), by_label);

    if (archive->source->stream)
        for (size_t i = 0; i < archive->count; i++)
            read_member(archive, i);
    else
        kf_pool_run(&node->reader->pool, (kf_loop){.run = read_member,
                                                   .context = archive,
                                                   .count = archive->count,
                                                   .depth = node->depth + 1});
    return KF_OK;
}

kf_status kf_read_zip(kf_node *node, const kf_source *source, kf_error *error)
{
    zip archive = {.node = node, .source = source};
    kf_status status = list_members(&archive, error);
    /* The members listed before any damage are still good. */
    if (archive.count && node->reader->progress.stop == KF_OK) {
        kf_status reading = read_members(&archive, error);
        status = reading != KF_OK ? reading : status;
    }
    free(archive.members);
    free(archive.by_label);
    return status;
}
