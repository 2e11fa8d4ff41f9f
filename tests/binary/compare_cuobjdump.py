"""Compares `kernfit inspect` with `cuobjdump -res-usage`, kernel by kernel.

    compare_cuobjdump.py KERNFIT CUOBJDUMP PATH...

A path is a binary, a static library or a wheel. The registers, stack and shared memory of every
kernel must agree. cuobjdump looks only in the usual sections, so each module that kernfit finds
elsewhere is cut out and given to it, and must agree too. Exits 1 if anything differs.
"""

import json
import re
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter, defaultdict
from pathlib import Path

USUAL_SECTIONS = (".nv_fatbin", "__nv_relfatbin", None)
FATBIN_MAGIC = b"\x50\xed\x55\xba"
# Device functions are listed too, but have no constant bank 0, which holds a kernel's parameters.
USAGE = re.compile(
    r"^arch = sm_(\d+)|^ Function (.*):\n  REG:(\d+) STACK:(\w+) SHARED:(\d+) .*CONSTANT\[0\]", re.M
)


def theirs(cuobjdump, path, arch=0):
    """The output names no architecture for a bare cubin."""
    run = subprocess.run([cuobjdump, "-res-usage", path], capture_output=True, text=True)
    kernels = Counter()
    for new_arch, name, regs, stack, shared in USAGE.findall(run.stdout):
        if new_arch:
            arch = int(new_arch)
        else:
            kernels[
                name, arch, int(regs), int(stack) if stack.isdigit() else None, int(shared)
            ] += 1
    return kernels


def arch_of(kernel):
    return int(re.search(r"\d+", kernel["arch"])[0])


def spellings(kernel):
    """The ways in which cuobjdump may show one of our kernels."""
    shared, stacks = [kernel["static_smem"]], [kernel["stack"]]
    if "lower_bounds" in kernel["flags"]:
        stacks += [0, None]  # it has none for unlinked code; ours is the kernel's own frame
    elif arch_of(kernel) >= 90:  # it counts the system's kilobyte, if there is a section at all
        shared = [shared[0] + 1024] + ([0] if shared[0] == 0 else [])
    start = (kernel["name"], arch_of(kernel), kernel["regs"])
    return [(*start, stack, size) for stack in stacks for size in shared]


def differences(ours, expected):
    unmatched = []
    for kernel in ours:
        match = next((key for key in spellings(kernel) if expected[key] > 0), None)
        if match:
            expected[match] -= 1
        else:
            unmatched.append(f"only kernfit: {spellings(kernel)[0]}")
    return unmatched + [f"only cuobjdump: {key}" for key in expected.elements()]


def cut_out(cuobjdump, path, modules, scratch):
    """What cuobjdump makes of the modules, which are (offset, architecture) pairs."""
    data = path.read_bytes()
    kernels, fatbins = Counter(), []
    for offset, arch in sorted(modules):
        if data.startswith(FATBIN_MAGIC, offset):
            fatbins.append(
                data[offset : offset + 16 + struct.unpack_from("<Q", data, offset + 8)[0]]
            )
        else:
            (scratch / "one.cubin").write_bytes(data[offset : offset + (32 << 20)])
            kernels += theirs(cuobjdump, scratch / "one.cubin", arch)
    if fatbins:
        (scratch / "fatbins").write_bytes(b"".join(fatbins))
        wrap = "objcopy -I binary -O elf64-x86-64 --rename-section .data=.nv_fatbin fatbins all.o"
        subprocess.run(wrap.split(), cwd=scratch, check=True)
        kernels += theirs(cuobjdump, scratch / "all.o")
    return kernels


def binaries(path, scratch):
    """Yields each binary that a path holds, with kernfit's name for it."""
    if not zipfile.is_zipfile(path) or path.open("rb").read(2) != b"PK":
        yield str(path), path
        return
    with zipfile.ZipFile(path) as wheel:
        for name in wheel.namelist():
            if wheel.open(name).read(4) in (b"\x7fELF", b"!<ar", FATBIN_MAGIC):
                member = Path(wheel.extract(name, scratch))
                yield f"{path}!{name}", member
                member.unlink()


def compare(kernfit, cuobjdump, path, scratch):
    """Returns the count of kernels in each section, and the differences."""
    command = [kernfit, "inspect", path, "--format", "json"]
    listing = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    by_file = defaultdict(list)
    for kernel in listing["kernels"]:
        by_file[re.sub(r"(?<=\.a)!.*", "", kernel["file"])].append(kernel)
    problems = listing["errors"]
    for label, file in binaries(path, scratch):
        ours = by_file.pop(label, [])
        usual = [kernel for kernel in ours if kernel["section"] in USUAL_SECTIONS]
        extra = [kernel for kernel in ours if kernel["section"] not in USUAL_SECTIONS]
        problems += differences(usual, theirs(cuobjdump, file, arch_of(ours[0]) if ours else 0))
        if extra:
            modules = {listing["modules"][k["module"]]["offset"]: arch_of(k) for k in extra}
            problems += differences(extra, cut_out(cuobjdump, file, modules.items(), scratch))
    problems += [f"not compared: {label}" for label in by_file]
    return Counter(kernel["section"] for kernel in listing["kernels"]), problems


def main(kernfit, cuobjdump, *paths):
    failed = False
    for path in map(Path, paths):
        with tempfile.TemporaryDirectory() as scratch:
            sections, problems = compare(kernfit, cuobjdump, path, Path(scratch))
        found = ", ".join(f"{count} in {name}" for name, count in sections.items()) or "no kernels"
        print(f"{path.name}: {found}; {len(problems)} differences", flush=True)
        for problem in problems[:10]:
            print("   ", problem)
        failed = failed or bool(problems)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
