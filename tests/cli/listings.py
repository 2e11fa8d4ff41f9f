"""Makes listings, as `inspect --format json` writes them, of any kernels."""

import json


def kernel(name="k", arch="sm_80", regs=32, **more):
    return {"name": name, "arch": arch, "regs": regs, "static_smem": 0, "stack": 0} | more


def module(*kernels, file="lib.so", section=".nv_fatbin", also=()):
    """One fatbin: an image for each architecture of `kernels`, and the targets in `also`."""
    archs = [*dict.fromkeys(each["arch"] for each in kernels), *also]
    return {"file": file, "section": section, "targets": [{"arch": a} for a in archs]}, kernels


def write(path, *parts):
    """Each part is a module, or a kernel in a module of its own."""
    modules = [module(part) if isinstance(part, dict) else part for part in parts]
    kernels = [each | {"module": i} for i, (_, held) in enumerate(modules) for each in held]
    document = {"schema": 1, "kernels": kernels, "modules": [about for about, _ in modules]}
    path.write_text(json.dumps(document))
    return path
