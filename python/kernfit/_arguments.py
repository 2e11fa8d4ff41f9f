"""Python values as a kernel's arguments, and streams as handles."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

_CTYPES = (ctypes._SimpleCData, ctypes.Structure, ctypes.Union, ctypes.Array, ctypes._Pointer)
_POINTER_SIZE = ctypes.sizeof(ctypes.c_void_p)
_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}


def package_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def stream_handle(stream: Any) -> int:
    """Takes a handle, or a stream of CuPy, PyTorch, Numba or cuda-python."""
    if isinstance(stream, int):
        return stream
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for name in ("ptr", "cuda_stream", "value"):
        if hasattr(stream, name):
            return int(getattr(stream, name) or 0)
    return int(stream)


def _pointer(address: int) -> bytes:
    return address.to_bytes(_POINTER_SIZE, "little")


# Encoders take a value and the size of its parameter, which an old driver doesn't tell.


def _integer(value: int, size: int | None) -> bytes:
    return value.to_bytes(size or 8, "little", signed=value < 0)


def _float(value: float, size: int | None) -> bytes:
    if size not in _FLOAT_FORMATS:
        raise TypeError("give it a type, such as numpy.float32 or ctypes.c_double")
    return struct.pack(_FLOAT_FORMATS[size], value)


def _numpy_value(value: Any, size: int | None) -> bytes:
    if value.ndim and not (value.dtype.names and value.size == 1):
        raise TypeError("a NumPy array is in host memory: copy it to the GPU")
    return bytes(value.tobytes())


def _tensor(value: Any, size: int | None) -> bytes:
    """PyTorch has no array interface for a tensor with gradients."""
    if not (value.is_cuda or value.is_pinned()):
        raise TypeError("the tensor is not on a GPU")
    return _pointer(value.data_ptr())


def _device_object(value: Any, size: int | None) -> bytes:
    if interface := getattr(value, "__cuda_array_interface__", None):
        return _pointer(interface["data"][0])
    if package_of(value) in ("cuda", "cupy"):  # a Buffer, a CUdeviceptr, a texture object
        return _pointer(int(getattr(value, "handle", getattr(value, "ptr", value))))
    raise TypeError("pass a device array, a number, a ctypes value or bytes")


@lru_cache(maxsize=256)
def _encoder(kind: type) -> Callable[[Any, int | None], bytes]:
    package = kind.__module__.partition(".")[0]
    if package == "cupy" and kind.__name__ == "ndarray":  # its array interface takes microseconds
        return lambda value, size: _pointer(value.data.ptr)
    if package == "numpy":
        return _numpy_value
    if issubclass(kind, int):
        return _integer
    if issubclass(kind, float):
        return _float
    if issubclass(kind, (bytes, *_CTYPES)):
        return lambda value, size: bytes(value)
    if kind is type(None):
        return lambda value, size: _pointer(0)
    return _tensor if hasattr(kind, "data_ptr") else _device_object


def pack(values: Sequence[Any], sizes: Sequence[int] | None) -> Any:
    """The `void **` of a launch. It keeps alive what it points to."""
    if sizes is not None and len(values) != len(sizes):
        raise TypeError(f"the kernel takes {len(sizes)} arguments, not {len(values)}")
    packed = (ctypes.c_char_p * len(values))()
    for at, value in enumerate(values):
        kind: type = type(value)
        size = sizes[at] if sizes else None
        try:
            packed[at] = data = _encoder(kind)(value, size)
            if size and len(data) != size:
                raise TypeError(f"it has {len(data)} bytes, and the kernel takes {size}")
        except TypeError as error:
            raise TypeError(f"argument {at + 1} ({kind.__name__}): {error}") from None
        except OverflowError:
            raise OverflowError(f"argument {at + 1}: {value} does not fit {size} bytes") from None
    return packed
