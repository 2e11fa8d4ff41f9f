/* kernfit's C API, whole. Start with model.h; each header is the manual of its part. */
#ifndef KERNFIT_KERNFIT_H
#define KERNFIT_KERNFIT_H

#include <kernfit/model.h>

#endif
