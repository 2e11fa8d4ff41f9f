/* A function's attributes, which every handle and thread shares. Apart from the lock, these need
 * the function's context current and its lock held. */
#ifndef KF_DRIVER_ATTRIBUTES_H
#define KF_DRIVER_ATTRIBUTES_H

#include "driver/function.h"

void kf_attributes_lock(const kf_function *function);
void kf_attributes_unlock(const kf_function *function);

/* `attribute` is a KF_CU_FUNC_ATTRIBUTE_*. */
kf_status kf_attribute_get(const kf_function *function, int attribute, int *value, kf_error *error);
kf_status kf_attribute_set(const kf_function *function, int attribute, int value, kf_error *error);

/* The percentage that a launch with none of its own gets, or KF_DEFAULT. */
kf_status kf_attribute_carveout(const kf_function *function, int32_t *percent, kf_error *error);

#endif
