/* The table that kf_tune returns, in one allocation. */
#ifndef KF_TUNE_TABLE_H
#define KF_TUNE_TABLE_H

#include <kernfit/tune.h>

/* Copies `head`, its row_count `rows` and their launches, and sorts the rows. */
kf_status kf_tune_table_make(const kf_tune_table *head, const kf_tune_row *rows,
                             kf_tune_table **out, kf_error *error);

#endif
