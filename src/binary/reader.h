/* How a read is put together.
 *
 * Each file and archive member is a node, and threads fill different nodes and images, so they
 * share almost nothing. When all are done, binary.c walks the tree once to put the results in
 * order.
 *
 *     files.c -> node.c -> archive.c, zip.c -> node.c ...
 *                       -> host.c -> scan.c -> fatbin.c -> image.c -> cubin.c, ptx.c
 *                       -> bare.c, triton.c
 */
#ifndef KF_BINARY_READER_H
#define KF_BINARY_READER_H

#include "binary/code.h"
#include "binary/image.h"
#include "binary/pool.h"
#include "binary/symbols.h"

typedef struct kf_record {
    kf_entry entry;
    kf_kernel kernel;
    kf_symbol *symbol;
    struct kf_record *next; /* with the same symbol */
} kf_record;

typedef enum kf_codec { KF_CODEC_NONE, KF_CODEC_LZ4, KF_CODEC_ZSTD } kf_codec;

typedef struct kf_image {
    struct kf_image *next; /* in its module */
    kf_target target;
    kf_codec codec;
    bool bare;      /* not in a fatbin, so only the image itself knows its whole target */
    bool scrambled; /* and so unreadable */
    bool wanted;
    uint64_t offset, stored, size; /* where it is, its bytes there, and its bytes unpacked */
    uint8_t *copy;                 /* of the stored bytes, while it waits, if from a stream */

    kf_record *records;
    size_t record_count;
    kf_error *problem;
} kf_image;

typedef struct kf_found {
    struct kf_found *next; /* in its node */
    kf_module module;
    kf_target *targets;
    kf_image *images;
    uint64_t length;
    bool dropped;       /* not a module after all */
    const char *damage; /* what is wrong with a fatbin's headers, or NULL */
} kf_found;

typedef struct kf_reader {
    kf_read_options options;
    kf_gpu *gpus;
    kf_pool pool;
    kf_progress progress;
    kf_symbols *symbols;
    struct kf_workshop *workshop;
} kf_reader;

typedef struct kf_node kf_node;

/* Loads another file of the node's folder or zip. Leaves *text alone if there is none by that label
 * within the limit. */
typedef kf_status (*kf_sibling_fn)(const kf_node *node, const char *label, uint64_t limit,
                                   uint8_t **text, kf_error *error);

struct kf_node {
    kf_reader *reader;
    char *label;
    const char *path;      /* if it is a file of its own */
    int depth;             /* the archives around it */
    bool whole_stream;     /* it is a zip member, and not a part of one */
    bool named;            /* by the caller, so an unknown kind of file is an error */
    kf_sibling_fn sibling; /* may be NULL */
    const void *container;

    kf_node *children;
    size_t child_count;
    kf_found *modules;
    char *section_names; /* which the modules point into */
    kf_launch *launch;
    kf_error *problems;
    size_t problem_count;
};

struct kf_binary {
    kf_node root;
    kf_symbols symbols;
    kf_record **entries;
    const kf_module **modules;
    const kf_error **problems;
    size_t entry_count, module_count, problem_count;
};

/* ---- node.c ---- */

/* The bytes that tell what kind of file it is. */
typedef struct kf_head {
    uint8_t bytes[4096];
    size_t length;
} kf_head;

/* Reads whatever the source holds, and records any problem. */
void kf_node_read(kf_node *node, const kf_source *source);

/* Records a problem, with the node's name in front. Those that end the whole read do so. */
void kf_node_report(kf_node *node, const kf_error *error);
KF_PRINTF(3, 4) void kf_node_complain(kf_node *node, kf_status status, const char *format, ...);

/* Adds an empty child, which moves the others. `name` follows the parent's label, if it has one. */
kf_status kf_node_add(kf_node *parent, const char *name, size_t length, kf_error *error);

/* The same for an archive's member. Its node and name count as unpacked from the source. */
kf_status kf_node_add_member(kf_node *parent, const kf_source *source, const char *name,
                             size_t length, kf_error *error);

void kf_node_destroy(kf_node *node);

/* ---- The kinds of file. Each returns what stopped it, and reports lesser problems itself. ---- */

kf_status kf_read_paths(kf_node *root, const char *const *paths, size_t count, kf_error *error);
void kf_read_file(kf_node *node, const char *path, uint64_t weight);
kf_status kf_read_archive(kf_node *node, const kf_source *source, bool thin, kf_error *error);
kf_status kf_read_zip(kf_node *node, const kf_source *source, kf_error *error);
kf_status kf_read_bare(kf_node *node, const kf_source *source, kf_target target, kf_error *error);

typedef enum kf_host_kind { KF_HOST_ELF, KF_HOST_COFF, KF_HOST_FATBIN } kf_host_kind;

kf_status kf_read_host(kf_node *node, const kf_source *source, const kf_head *head,
                       kf_host_kind kind, kf_error *error);

/* ---- triton.c ---- */

/* Sets node->launch if Triton's metadata lies beside the node. */
kf_status kf_triton_launch(kf_node *node, kf_error *error);

/* ---- module.c ---- */

kf_found *kf_found_new(const kf_node *node, uint64_t offset);
kf_found *kf_found_bare(const kf_node *node, kf_target target, uint64_t offset, uint64_t length);

/* Whether an image could be wanted, before the rest of its module is known. */
bool kf_reader_may_want(const kf_reader *reader, const kf_target *target);

/* Lists the targets of a module's images, and marks those that pass the filters. */
kf_status kf_found_select(kf_found *found, const kf_reader *reader, kf_error *error);
void kf_found_free(kf_found *found);

/* ---- image.c ---- */

/* Decompressors and buffers, which threads reuse. NULL if out of memory. */
struct kf_workshop *kf_workshop_new(size_t threads);
void kf_workshop_free(struct kf_workshop *workshop);

/* Checks an image against the limits, before any work on it. */
kf_status kf_image_admit(const kf_image *image, const kf_source *source, kf_error *error);

/* Fills the image's records, or its problem. */
void kf_image_read(kf_image *image, kf_reader *reader, const kf_source *source);
void kf_image_fail(kf_image *image, kf_reader *reader, const kf_error *error);

#endif
