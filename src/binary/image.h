/* Images, for the rest of the library and the command line. */
#ifndef KF_BINARY_IMAGE_H
#define KF_BINARY_IMAGE_H

#include <kernfit/model.h>

#include <stdbool.h>

/* The length of an image as cuModuleLoadData takes it, or 0 if it is none. If *image is the
 * runtime's wrapper, it is changed to the fatbin inside. The headers are trusted. */
size_t kf_image_length(const void **image);

/* Whether a target passes kf_read_options.targets. */
bool kf_target_passes(const kf_target *target, const kf_target *filters, size_t count);

#endif
