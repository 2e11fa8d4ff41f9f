#include "model/verdict.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void kf_verdict_clear(kf_verdict *verdict)
{
    verdict->launchable = 1;
    verdict->error = 0;
    verdict->finding_count = 0;
}

static kf_finding *make_room(kf_verdict *verdict, int32_t severity)
{
    if (severity == KF_ERROR)
        verdict->launchable = 0;
    int32_t at = 0;
    while (at < verdict->finding_count && verdict->findings[at].severity >= severity)
        at++;
    if (at == KF_MAX_FINDINGS)
        return NULL;
    if (verdict->finding_count < KF_MAX_FINDINGS)
        verdict->finding_count++;
    kf_finding *slot = &verdict->findings[at];
    memmove(slot + 1, slot, (size_t)(verdict->finding_count - 1 - at) * sizeof *slot);
    return slot;
}

kf_finding *kf_verdict_add(kf_verdict *verdict, kf_severity severity, const char *code,
                           int64_t value, int64_t limit, const char *format, ...)
{
    kf_finding *finding = make_room(verdict, severity);
    if (!finding)
        return NULL;
    *finding = (kf_finding){.severity = severity, .value = value, .limit = limit};
    snprintf(finding->code, sizeof finding->code, "%s", code);
    va_list args;
    va_start(args, format);
    vsnprintf(finding->message, sizeof finding->message, format, args);
    va_end(args);
    return finding;
}

void kf_finding_help(kf_finding *finding, const char *format, ...)
{
    if (!finding)
        return;
    size_t used = strlen(finding->help);
    va_list args;
    va_start(args, format);
    vsnprintf(finding->help + used, sizeof finding->help - used, format, args);
    va_end(args);
}

void kf_verdict_merge(kf_verdict *verdict, const kf_verdict *from)
{
    if (!verdict->error)
        verdict->error = from->error;
    for (int32_t i = 0; i < from->finding_count; i++) {
        kf_finding *slot = make_room(verdict, from->findings[i].severity);
        if (slot)
            *slot = from->findings[i];
    }
}

const kf_finding *kf_verdict_find(const kf_verdict *verdict, const char *code)
{
    for (int32_t i = 0; i < verdict->finding_count; i++)
        if (strcmp(verdict->findings[i].code, code) == 0)
            return &verdict->findings[i];
    return NULL;
}

const char *kf_severity_name(int32_t severity)
{
    return severity == KF_ERROR ? "error" : severity == KF_WARNING ? "warning" : "note";
}

const char *kf_cuda_error_name(int32_t error)
{
    switch (error) {
    case KF_CUDA_INVALID_VALUE:
        return "CUDA_ERROR_INVALID_VALUE";
    case KF_CUDA_NO_BINARY_FOR_GPU:
        return "CUDA_ERROR_NO_BINARY_FOR_GPU";
    case KF_CUDA_UNSUPPORTED_PTX_VERSION:
        return "CUDA_ERROR_UNSUPPORTED_PTX_VERSION";
    case KF_CUDA_OUT_OF_RESOURCES:
        return "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES";
    case KF_CUDA_COOPERATIVE_TOO_LARGE:
        return "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE";
    case KF_CUDA_NOT_SUPPORTED:
        return "CUDA_ERROR_NOT_SUPPORTED";
    case KF_CUDA_INVALID_CLUSTER_SIZE:
        return "CUDA_ERROR_INVALID_CLUSTER_SIZE";
    default:
        return NULL;
    }
}
