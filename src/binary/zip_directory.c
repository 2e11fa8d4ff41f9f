#include "binary/zip_directory.h"

enum { END = 22, LOCATOR_64 = 20, END_64 = 56, RECORD = 46, HEADER = 30, EXTRA_64 = 1 };

static kf_status malformed(kf_error *error)
{
    return KF_DAMAGED(error, "damaged zip: its directory is malformed");
}

/* The end record is followed only by a comment, of up to 64 KB. */
static const uint8_t *find_end(const uint8_t *tail, size_t length)
{
    for (size_t after = END; after <= length; after++) {
        const uint8_t *end = tail + length - after;
        if (memcmp(end, "PK\5\6", 4) == 0 && (size_t)END + kf_u16(end + 20) <= after)
            return end;
    }
    return NULL;
}

static kf_status locate(const kf_source *zip, const uint8_t *tail, size_t length, uint64_t *offset,
                        uint64_t *size, kf_error *error)
{
    const uint8_t *end = find_end(tail, length);
    if (!end)
        return KF_DAMAGED(error, "cut short or damaged: the zip has no directory");
    *size = kf_u32(end + 12);
    *offset = kf_u32(end + 16);
    if (end - tail < LOCATOR_64 || memcmp(end - LOCATOR_64, "PK\6\7", 4) != 0)
        return KF_OK;
    uint8_t wide[END_64];
    kf_status status = kf_source_read(zip, kf_u64(end - LOCATOR_64 + 8), wide, sizeof wide, error);
    if (status != KF_OK)
        return status;
    *size = kf_u64(wide + 40);
    *offset = kf_u64(wide + 48);
    return memcmp(wide, "PK\6\6", 4) == 0 ? KF_OK : malformed(error);
}

kf_status kf_zip_directory_load(const kf_source *zip, kf_zip_directory *out, kf_error *error)
{
    *out = (kf_zip_directory){0};
    size_t length = kf_min(zip->size, LOCATOR_64 + END + UINT16_MAX);
    uint8_t *tail;
    uint64_t offset;
    kf_status status = kf_source_load(zip, zip->size - length, length, &tail, error);
    if (status == KF_OK)
        status = locate(zip, tail, length, &offset, &out->size, error);
    free(tail);
    return status == KF_OK ? kf_source_load(zip, offset, out->size, &out->bytes, error) : status;
}

/* Each figure too large for its field is in an extra one, in this order. */
static void widen(kf_zip_member *member, const uint8_t *extra, size_t left)
{
    while (left >= 4 && kf_u16(extra) != EXTRA_64) {
        size_t length = kf_min(4 + kf_u16(extra + 2), left);
        extra += length;
        left -= length;
    }
    uint64_t *figures[] = {&member->size, &member->stored, &member->header};
    for (size_t i = 0, at = 4; i < KF_COUNT(figures) && at + 8 <= left; i++) {
        if (*figures[i] == UINT32_MAX) {
            *figures[i] = kf_u64(extra + at);
            at += 8;
        }
    }
}

kf_status kf_zip_directory_next(kf_zip_directory *directory, kf_zip_member *member,
                                const char **name, size_t *name_length, kf_error *error)
{
    const uint8_t *record = directory->bytes + directory->at;
    if (!kf_fits(directory->at, RECORD, directory->size) || memcmp(record, "PK\1\2", 4) != 0)
        return malformed(error);
    *name = (const char *)record + RECORD;
    *name_length = kf_u16(record + 28);
    size_t extra = kf_u16(record + 30), comment = kf_u16(record + 32);
    directory->at += RECORD + *name_length + extra + comment;
    if (directory->at > directory->size)
        return malformed(error);
    *member = (kf_zip_member){.flags = kf_u16(record + 8),
                              .method = kf_u16(record + 10),
                              .crc = kf_u32(record + 16),
                              .stored = kf_u32(record + 20),
                              .size = kf_u32(record + 24),
                              .header = kf_u32(record + 42)};
    widen(member, record + RECORD + *name_length, extra);
    return KF_OK;
}

kf_status kf_zip_member_bytes(const kf_source *zip, const kf_zip_member *member, kf_source *out,
                              kf_error *error)
{
    uint8_t header[HEADER];
    kf_status status = kf_source_read(zip, member->header, header, sizeof header, error);
    if (status != KF_OK)
        return status;
    if (memcmp(header, "PK\3\4", 4) != 0)
        return KF_DAMAGED(error, "damaged zip member: its header is missing");
    uint64_t offset = member->header + HEADER + kf_u16(header + 26) + kf_u16(header + 28);
    if ((status = kf_source_need(zip, offset, member->stored, "the member", error)) == KF_OK)
        *out = kf_source_slice(zip, offset, member->stored);
    return status;
}
