#ifndef KF_TUNE_STATISTICS_H
#define KF_TUNE_STATISTICS_H

#include <stdint.h>

/* Of at least one value. It sorts them, by insertion: they are few. */
static inline double kf_median(double *values, int32_t count)
{
    for (int32_t i = 1; i < count; i++)
        for (int32_t j = i; j > 0 && values[j] < values[j - 1]; j--) {
            double value = values[j];
            values[j] = values[j - 1];
            values[j - 1] = value;
        }
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

#endif
