// For programs that need a GPU. They can't use cmocka, which has no static library.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

namespace support {

inline int checks = 0;
inline int failures = 0;

// Exits with the status that CTest shows as skipped.
[[noreturn]] inline void skip(const char *why)
{
    std::printf("skipped: %s\n", why);
    std::exit(77);
}

inline void require_gpu()
{
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0)
        skip("no GPU");
}

inline bool check(bool ok, const char *text, const char *file, int line)
{
    checks++;
    if (!ok && failures++ < 50)
        std::printf("%s:%d: failed: %s\n", file, line, text);
    return ok;
}

inline void must(long long code, const char *text, const char *file, int line)
{
    if (code == 0)
        return;
    std::printf("%s:%d: %s gave %lld\n", file, line, text, code);
    std::exit(1);
}

// What main returns.
inline int summary()
{
    std::printf("%d passed, %d failed\n", checks - failures, failures);
    return failures != 0;
}

} // namespace support

// Counts a failure and goes on. Its value is the condition, so that details can be printed.
#define CHECK(...) support::check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
// Exits unless a runtime, driver, NVRTC or kernfit call gives 0.
#define MUST(...) support::must((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
