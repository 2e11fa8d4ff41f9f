"""Kernels from compiled files."""

from __future__ import annotations

import ctypes
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from typing import Any, Union, overload

from . import _native as c
from ._callbacks import Callbacks
from ._errors import (
    ArgumentError,
    Finding,
    KernfitError,
    NotFoundError,
    call,
    exception_for,
    findings_of,
)
from ._gpu import Gpu, GpuLike, gpu_list
from ._kernel import Dim3, Kernel, kernel_fields
from ._native import lib

Source = Union[str, "os.PathLike[str]", bytes, bytearray, memoryview]
SOURCE_TYPES = (str, os.PathLike, bytes, bytearray, memoryview)


@dataclass(frozen=True)
class Entry(Kernel):
    """One kernel, compiled for one architecture. On another GPU, its build for that one is used."""

    demangled: str = ""
    arch: str = ""
    file: str = ""
    section: str | None = None
    block: Dim3 | None = None
    """With `dynamic_smem` and `cooperative`, the launch that the file records, as Triton's do."""
    dynamic_smem: int | None = None
    cooperative: bool = False

    @property
    def _title(self) -> str:
        return self.demangled


@dataclass(frozen=True)
class JitImage:
    """PTX or LTO code, which has no figures until a driver compiles it."""

    arch: str
    file: str
    section: str | None


class NoImage(Exception):
    """The driver would load none of a kernel's builds."""

    def __init__(self, entry: Entry, error: int, findings: tuple[Finding, ...]) -> None:
        self.entry, self.error, self.findings = entry, error, findings


def _place(module: c.kf_module, target: c.kf_target) -> dict[str, Any]:
    arch = ctypes.create_string_buffer(c.KF_TARGET_NAME_SIZE)
    lib.kf_target_name(target, arch)
    section = module.section and c.text(module.section)
    return {"arch": c.text(arch.value), "file": c.text(module.file), "section": section}


class Binary(Sequence[Entry]):
    """What `inspect` found. Index it by position, or by a kernel's name or a glob."""

    def __init__(self, handle: ctypes.c_void_p) -> None:
        self._handle = handle
        weakref.finalize(self, lib.kf_binary_free, handle).atexit = False

    def __len__(self) -> int:
        return int(lib.kf_binary_entry_count(self._handle))

    @overload
    def __getitem__(self, key: int | str) -> Entry: ...
    @overload
    def __getitem__(self, key: slice) -> list[Entry]: ...
    def __getitem__(self, key: int | str | slice) -> Entry | list[Entry]:
        if isinstance(key, str):
            return self._find(key, None)
        if isinstance(key, slice):
            return [self[index] for index in range(len(self))[key]]
        return self._entry(lib.kf_binary_entry(self._handle, range(len(self))[key]))

    def __contains__(self, item: object) -> bool:
        if not isinstance(item, str):
            return super().__contains__(item)
        found = ctypes.POINTER(c.kf_entry)()
        status = lib.kf_binary_find(self._handle, c.c_string(item), None, found, None)
        return bool(status != c.KF_ERR_NOT_FOUND)

    def __repr__(self) -> str:
        return f"<kernfit.Binary: {len(self)} kernels, {len(self.needs_jit)} images need JIT>"

    def _repr_html_(self) -> str:
        from ._notebook import binary_html

        return binary_html(self)

    @cached_property
    def needs_jit(self) -> tuple[JitImage, ...]:
        return tuple(
            JitImage(**_place(module, target))
            for module in self._walk(lib.kf_binary_module)
            for target in module.targets[: module.target_count]
            if target.kind != c.KF_CODE_CUBIN
        )

    @property
    def problems(self) -> tuple[KernfitError, ...]:
        """The files that `keep_going` went past."""
        return tuple(map(exception_for, self._walk(lib.kf_binary_problem)))

    def _walk(self, item_at: Any) -> Iterator[Any]:
        pointers = (item_at(self._handle, index) for index in count())
        return (pointer.contents for pointer in takewhile(bool, pointers))

    def _entry(self, pointer: Any) -> Entry:
        native = pointer.contents
        module = native.module.contents
        values = kernel_fields(native.kernel.contents) | _place(
            module, module.targets[native.image]
        )
        if native.launch:
            launch = native.launch.contents
            values["block"], values["dynamic_smem"] = c.from_dim3(launch.block), launch.dynamic_smem
            values["cooperative"] = "cooperative" in c.LAUNCH_FLAGS.unpack(launch.flags)
        entry = Entry(demangled=c.text(native.demangled), **values)
        vars(entry)["_origin"] = (self, pointer)
        return entry

    def _find(self, pattern: str | None, gpu: Gpu | None) -> Entry:
        found, error = ctypes.POINTER(c.kf_entry)(), c.kf_error()
        native = gpu and gpu._native
        status = lib.kf_binary_find(self._handle, c.c_string(pattern or "*"), native, found, error)
        if status == c.KF_OK:
            return self._entry(found)
        if pattern is None and status == c.KF_ERR_NOT_FOUND:
            raise NotFoundError("there is no CUDA kernel in it")
        if pattern is None and status == c.KF_ERR_ARGUMENT:
            raise ArgumentError(f"pick a kernel with name=: {c.text(error.message)}")
        verdict = c.kf_verdict()
        if status == c.KF_ERR_UNSUPPORTED and gpu:
            module = found.contents.module.contents
            image = lib.kf_target_choose(native, module.targets, module.target_count, verdict)
            if image < 0:
                raise NoImage(self._entry(found), verdict.error, findings_of(verdict))
            if module.targets[image].kind == c.KF_CODE_CUBIN:
                raise NotFoundError(
                    f"the build for {gpu.name} lacks {self._entry(found).demangled}, "
                    "or inspect()'s arch= or gpu= left that build out"
                )
        raise exception_for(error, findings_of(verdict))


def build_for(kernel: Kernel, gpu: Gpu) -> Kernel:
    """The build of a kernel that `gpu` would load. Bare figures stand for every GPU."""
    binary, pointer = vars(kernel).get("_origin", (None, None))
    if binary is None or lib.kf_entry_loads(pointer, gpu._native):
        return kernel
    entry: Entry = binary._find(kernel.name, gpu)
    return entry


def _target(arch: str) -> c.kf_target:
    target = c.kf_target()
    if lib.kf_target_parse(c.c_string(arch), target) != c.KF_OK:
        raise ArgumentError(f"{arch!r} is not an architecture, such as 'sm_90' or '8.6'")
    return target


def inspect(
    *sources: Source,
    name: str | None = None,
    arch: str | Iterable[str] = (),
    gpu: GpuLike | Iterable[GpuLike] = (),
    jobs: int | None = None,
    keep_going: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> Binary:
    """Reads files and folders, or the bytes of one file. It needs no GPU and no toolkit.

    `name` keeps the kernels that match a glob, `arch` those built for some architectures, and `gpu`
    those that some GPUs would load. With `keep_going`, a bad file is listed in `Binary.problems`.
    `progress(done, total)` may be called on any thread, and may raise to stop the read.
    """
    targets = [_target(each) for each in ([arch] if isinstance(arch, str) else arch)]
    gpus = [each._native for each in gpu_list(gpu)]
    callbacks = Callbacks()
    options = c.kf_read_options(
        flags=c.READ_FLAGS(keep_going=keep_going),
        pattern=c.c_string(name),
        targets=(c.kf_target * len(targets))(*targets),
        target_count=len(targets),
        gpus=(c.kf_gpu * len(gpus))(*gpus),
        gpu_count=len(gpus),
        jobs=c.number("jobs", jobs, 0),
        progress=callbacks.notify(c.kf_progress_fn, progress),
    )
    with callbacks.during_long_call():
        return _read(sources, options)


def read_kernel(source: Source, name: str | None, gpu: Gpu) -> Binary:
    """Just what `Binary._find` needs. Other GPUs' builds are read only to explain a miss."""
    options = c.kf_read_options(
        flags=c.READ_FLAGS(ptx_names=True),
        pattern=c.c_string(name),
        gpus=ctypes.pointer(gpu._native),
        gpu_count=1,
    )
    if binary := _read([source], options):
        return binary
    options.gpu_count = 0
    return _read([source], options)


def _read(sources: Sequence[Source], options: c.kf_read_options) -> Binary:
    handle = ctypes.c_void_p()
    paths = [c.c_string(each) for each in sources if isinstance(each, (str, os.PathLike))]
    if paths and len(paths) == len(sources):
        array = (ctypes.c_char_p * len(paths))(*paths)
        call(lib.kf_binary_read, array, len(paths), options, handle)
    elif len(sources) == 1 and isinstance(sources[0], (bytes, bytearray, memoryview)):
        data = bytes(sources[0])
        call(lib.kf_binary_read_memory, data, len(data), options, handle)
    else:
        raise TypeError("inspect() takes paths, or the bytes of one file")
    return Binary(handle)
