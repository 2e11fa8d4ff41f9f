/* The directory at the end of a zip, as in PKWARE's APPNOTE.TXT, with its 64-bit extensions. */
#ifndef KF_BINARY_ZIP_DIRECTORY_H
#define KF_BINARY_ZIP_DIRECTORY_H

#include "binary/source.h"

typedef struct kf_zip_member {
    uint64_t header; /* the offset of the header that precedes its bytes */
    uint64_t stored, size;
    uint32_t crc;
    uint16_t flags, method;
} kf_zip_member;

typedef struct kf_zip_directory {
    uint8_t *bytes; /* free it */
    uint64_t at, size;
} kf_zip_directory;

kf_status kf_zip_directory_load(const kf_source *zip, kf_zip_directory *out, kf_error *error);

/* Takes the next record, while `at` is below `size`. The name points into the directory. */
kf_status kf_zip_directory_next(kf_zip_directory *directory, kf_zip_member *member,
                                const char **name, size_t *name_length, kf_error *error);

/* The part of the zip that holds a member's stored bytes. */
kf_status kf_zip_member_bytes(const kf_source *zip, const kf_zip_member *member, kf_source *out,
                              kf_error *error);

#endif
