/* The section table of a little-endian ELF64 file, host or device. */
#ifndef KF_BINARY_ELF_FILE_H
#define KF_BINARY_ELF_FILE_H

#include "binary/source.h"

#include <elf.h>

/* Copies the header, if these bytes start with one of that kind. */
bool kf_elf_header(const uint8_t *bytes, size_t length, Elf64_Ehdr *header);

typedef struct kf_elf_table {
    uint64_t count;
    uint64_t names; /* the index of the section that holds their names */
} kf_elf_table;

/* Checks that the table lies within the source. */
kf_status kf_elf_table_read(const kf_source *source, const Elf64_Ehdr *header, kf_elf_table *table,
                            kf_error *error);

#endif
