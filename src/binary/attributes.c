#include "binary/attributes.h"

enum { FORMAT_FLAG = 1, FORMAT_BYTE, FORMAT_HALF, FORMAT_PAYLOAD };

enum {
    MAX_THREADS = 0x05,
    REQUIRED_THREADS = 0x10,
    CLUSTER_SHAPE = 0x3D,
    EXPLICIT_CLUSTER = 0x3E,
    MAX_CLUSTER_RANK = 0x3F,
    BARRIERS = 0x4C,
    BLOCKS_ARE_CLUSTERS = 0x5B
};

bool kf_attributes_next(kf_attributes *records, kf_attribute *attribute)
{
    const uint8_t *at = records->at;
    if (records->left < 4 || at[0] < FORMAT_FLAG || at[0] > FORMAT_PAYLOAD)
        return false;
    *attribute = (kf_attribute){.id = at[1]};
    if (at[0] == FORMAT_PAYLOAD) {
        attribute->payload = at + 4;
        attribute->length = kf_u16(at + 2);
    } else {
        attribute->value = at[0] == FORMAT_BYTE ? at[2] : kf_u16(at + 2);
    }
    if (attribute->length > records->left - 4)
        return false;
    records->at += 4 + attribute->length;
    records->left -= 4 + attribute->length;
    return true;
}

static bool read_dim3(const kf_attribute *attribute, kf_dim3 *dim)
{
    if (attribute->length < 12)
        return false;
    const uint8_t *at = attribute->payload;
    *dim = (kf_dim3){kf_u32(at), kf_u32(at + 4), kf_u32(at + 8)};
    return dim->x && dim->y && dim->z;
}

static bool apply(const kf_attribute *attribute, kf_kernel *kernel)
{
    kf_dim3 bounds;
    switch (attribute->id) {
    case MAX_THREADS:
        if (!read_dim3(attribute, &bounds))
            return false;
        kernel->flags |= KF_KERNEL_LAUNCH_BOUNDS;
        kernel->max_threads =
            (int32_t)kf_min(kf_min((uint64_t)bounds.x * bounds.y, INT32_MAX) * bounds.z, INT32_MAX);
        return true;
    case REQUIRED_THREADS:
        return read_dim3(attribute, &kernel->required_block);
    case CLUSTER_SHAPE:
        return read_dim3(attribute, &kernel->cluster);
    case EXPLICIT_CLUSTER:
        kernel->flags |= KF_KERNEL_NEEDS_CLUSTER;
        return true;
    case MAX_CLUSTER_RANK:
        if (attribute->length < 4)
            return false;
        kernel->max_cluster = (int32_t)kf_min(kf_u32(attribute->payload), INT32_MAX);
        return true;
    case BARRIERS:
        kernel->barriers = (int32_t)attribute->value;
        return true;
    case BLOCKS_ARE_CLUSTERS:
        kernel->flags |= KF_KERNEL_GRID_IN_CLUSTERS;
        return true;
    default:
        return true;
    }
}

bool kf_attributes_apply(kf_attributes records, kf_kernel *kernel)
{
    kf_attribute attribute;
    while (kf_attributes_next(&records, &attribute))
        if (!apply(&attribute, kernel))
            return false;
    return records.left == 0;
}
