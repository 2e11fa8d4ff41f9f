/* One launch, judged: what `explain` and `plan` show, in any format. */
#ifndef KF_REPORT_VERDICT_H
#define KF_REPORT_VERDICT_H

#include "io/json.h"

#include <kernfit/model.h>

typedef struct kf_judged {
    kf_gpu gpu;
    kf_kernel kernel;
    kf_launch launch;
    kf_occupancy occupancy;
    kf_verdict verdict;
} kf_judged;

json_object *kf_json_finding(const kf_finding *finding);
json_object *kf_json_findings(const kf_verdict *verdict);

/* Adds the keys of `explain` to an object. */
void kf_json_judged(json_object *object, const kf_judged *judged);

void kf_text_judged(FILE *out, const kf_judged *judged);

#endif
