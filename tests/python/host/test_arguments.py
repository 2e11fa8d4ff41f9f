import ctypes
import struct
from types import SimpleNamespace

import pytest
from kernfit._arguments import pack, stream_handle


def packed(value, size):
    array = pack([value], None if size is None else [size])
    return ctypes.string_at(ctypes.cast(array, ctypes.POINTER(ctypes.c_void_p))[0], size or 8)


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (-3, "i", -3),
        (2**32 - 1, "I", 2**32 - 1),
        (2**40, "q", 2**40),
        (True, "?", True),
        (1.5, "f", 1.5),
        (0.1, "d", 0.1),
        (None, "Q", 0),
        (ctypes.c_int16(-2), "h", -2),
        (b"\0\1\0\2", "4s", b"\0\1\0\2"),
        (SimpleNamespace(__cuda_array_interface__={"data": (2**45, False)}), "Q", 2**45),
        (type("Tensor", (), {"data_ptr": lambda self: 4096, "is_cuda": True})(), "Q", 4096),
    ],
)
def test_values_take_the_size_of_the_parameter(value, code, expected):
    assert packed(value, struct.calcsize(code)) == struct.pack(code, expected)


@pytest.mark.parametrize(
    ("value", "size", "error"),
    [
        (2**32, 4, OverflowError),
        (1e300, 4, OverflowError),
        (1.5, None, TypeError),
        (ctypes.c_double(1), 4, TypeError),
        ([1, 2], 8, TypeError),
        (None, 4, TypeError),
    ],
)
def test_values_that_would_arrive_changed_are_refused(value, size, error):
    with pytest.raises(error, match="argument 1"):
        packed(value, size)


def test_streams():
    streams = [
        7,
        ctypes.c_void_p(7),
        SimpleNamespace(ptr=7),
        SimpleNamespace(cuda_stream=7),
        SimpleNamespace(__cuda_stream__=lambda: (0, 7)),
    ]
    assert {stream_handle(stream) for stream in streams} == {7}
