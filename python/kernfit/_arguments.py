"""Python values as a kernel's arguments, and streams as handles."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from typing import Any

_CTYPES = (ctypes._SimpleCData, ctypes.Structure, ctypes.Union, ctypes.Array, ctypes._Pointer)
_POINTER_SIZE = ctypes.sizeof(ctypes.c_void_p)
_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}


def package_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def stream_handle(stream: Any) -> int:
    """Takes a handle, or a stream of CuPy, PyTorch, Numba or cuda-python."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for name in ("ptr", "cuda_stream", "value"):
        if hasattr(stream, name):
            return int(getattr(stream, name) or 0)
    return int(stream)


def _device_address(value: Any) -> int | None:
    if value is None:
        return 0
    if hasattr(value, "data_ptr"):  # PyTorch has no array interface for a tensor with gradients
        if not (value.is_cuda or value.is_pinned()):
            raise TypeError("the tensor is not on a GPU")
        return int(value.data_ptr())
    if interface := getattr(value, "__cuda_array_interface__", None):
        return int(interface["data"][0])
    if package_of(value) in ("cuda", "cupy"):  # a Buffer, a CUdeviceptr, a texture object
        return int(getattr(value, "handle", getattr(value, "ptr", value)))
    return None


def _encode(value: Any, size: int | None) -> bytes:
    """`size` is the parameter's, if the driver tells it."""
    if isinstance(value, (bytes, *_CTYPES)):
        return bytes(value)
    if package_of(value) == "numpy":
        if value.ndim and not (value.dtype.names and value.size == 1):
            raise TypeError("a NumPy array is in host memory: copy it to the GPU")
        return bytes(value.tobytes())
    if isinstance(value, int):
        return value.to_bytes(size or 8, "little", signed=value < 0)
    if isinstance(value, float):
        if size not in _FLOAT_FORMATS:
            raise TypeError("give it a type, such as numpy.float32 or ctypes.c_double")
        return struct.pack(_FLOAT_FORMATS[size], value)
    pointer = _device_address(value)
    if pointer is None:
        raise TypeError("pass a device array, a number, a ctypes value or bytes")
    return pointer.to_bytes(_POINTER_SIZE, "little")


def _argument(position: int, value: Any, size: int | None) -> bytes:
    try:
        data = _encode(value, size)
        if size is not None and len(data) != size:
            raise TypeError(f"it has {len(data)} bytes, and the kernel takes {size}")
    except TypeError as error:
        raise TypeError(f"argument {position} ({type(value).__name__}): {error}") from None
    except OverflowError:
        raise OverflowError(f"argument {position}: {value} does not fit {size} bytes") from None
    return data


def pack(values: Sequence[Any], sizes: Sequence[int] | None) -> Any:
    """The `void **` of a launch. It keeps alive what it points to."""
    if sizes is not None and len(values) != len(sizes):
        raise TypeError(f"the kernel takes {len(sizes)} arguments, not {len(values)}")
    data = [
        _argument(at + 1, value, sizes[at] if sizes else None) for at, value in enumerate(values)
    ]
    return (ctypes.c_char_p * len(data))(*data)
