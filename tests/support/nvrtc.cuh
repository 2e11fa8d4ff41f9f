// Compiling kernels at run time. Link the program with CUDA::nvrtc.
#pragma once

#include "support/gpu.cuh"

#include <nvrtc.h>

#include <string>
#include <vector>

namespace support {

struct compiled {
    std::string cubin, ptx;
};

// Exits with the compiler's log if it fails. The source may include `header` as `header_name`.
inline compiled compile(const std::string &source, int arch, std::vector<std::string> words = {},
                        const char *header_name = nullptr, const char *header = nullptr)
{
    words.push_back("-arch=sm_" + std::to_string(arch));
    std::vector<const char *> options;
    for (const std::string &word : words)
        options.push_back(word.c_str());

    nvrtcProgram program;
    MUST(nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", header ? 1 : 0, &header,
                            &header_name));
    nvrtcResult result = nvrtcCompileProgram(program, options.size(), options.data());
    auto fetch = [&](auto get_size, auto get) {
        size_t size;
        MUST(get_size(program, &size));
        std::string bytes(size, '\0');
        MUST(get(program, bytes.data()));
        return bytes;
    };
    if (result != NVRTC_SUCCESS)
        std::puts(fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
    MUST(result);
    compiled code = {fetch(nvrtcGetCUBINSize, nvrtcGetCUBIN), fetch(nvrtcGetPTXSize, nvrtcGetPTX)};
    MUST(nvrtcDestroyProgram(&program));
    return code;
}

} // namespace support
