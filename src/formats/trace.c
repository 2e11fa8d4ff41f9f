#include "formats/trace.h"

#include "base/hash.h"
#include "os/file.h"

#include <math.h>

const char *kf_wait_name(int kind)
{
    static const char *const names[KF_WAIT_KINDS] = {"sync", "copy", "allocation", "host"};
    return names[kind];
}

double kf_tally_time_ns(const kf_tally *tally)
{
    bool has_later = tally->weight > tally->firsts && tally->weighted_ns >= tally->first_ns;
    double mean = has_later ? (double)(tally->weighted_ns - tally->first_ns) /
                                  (double)(tally->weight - tally->firsts)
                            : (double)tally->time_ns / (double)tally->timed;
    return fmax(0, (double)tally->weighted_ns + mean * (double)(tally->count - tally->weight));
}

double kf_tally_variance(const kf_tally *tally)
{
    if (!tally->weight)
        return 0;
    double spread = (double)tally->count * (double)tally->deviation_ns / (double)tally->weight;
    return spread * spread * (double)tally->weight_squares;
}

const char *kf_tuning_outcome_name(int outcome)
{
    static const char *const names[KF_TUNING_OUTCOMES] = {"not_tried", "short", "no_gain",
                                                          "faster"};
    return names[outcome];
}

const char *kf_timeline_series_name(int series)
{
    static const char *const names[KF_TIMELINE_SERIES] = {"busy_ns", "launched", "paused_ns",
                                                          "host_ns"};
    return names[series];
}

/* The start of a binary holds its build id, if it has one, and the sizes of its parts. */
int64_t kf_binary_identity(const char *path)
{
    char start[4096];
    kf_file file;
    if (kf_file_stat(path).kind != KF_FILE_REGULAR || !kf_file_open(path, false, &file))
        return 0;
    int64_t length = kf_file_read(&file, 0, start, sizeof start);
    uint64_t size = file.info.size;
    kf_file_close(&file);
    return length > 0 ? (int64_t)((kf_hash_bytes(start, (size_t)length) + size) % (1ULL << 48)) : 0;
}
