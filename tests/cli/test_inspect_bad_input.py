"""Damaged files and files past a limit: exit 2, the file and the cause, and the rest intact."""

import struct
import zipfile

import pytest
from containers import archive, cubin, dll, elf, entry, fatbin, fixture, triton_metadata, zipped

LZ4, ZSTD = 0x2000, 0x8000
GOOD = entry(cubin(["good"]), arch=80)
SMALL = fatbin(GOOD)


def patched(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def nested(depth):
    return zipped({"z": nested(depth - 1)}) if depth else SMALL


def with_member(name, data, damage, method=zipfile.ZIP_STORED):
    """A zip of a good member and another, given to `damage` with the latter's two headers."""
    whole = zipped({"good": SMALL, name: data}, method)
    return damage(whole, whole.rindex(b"PK\3\4"), whole.rindex(b"PK\1\2"))


def claim_size(whole, local, central):
    size = struct.pack("<I", 4_000_000_000)
    return patched(patched(whole, local + 22, size), central + 24, size)


def overlapping():
    whole = zipped({"a": SMALL * 100}, zipfile.ZIP_STORED)
    start, end = whole.index(b"PK\1\2"), whole.index(b"PK\5\6")
    counts = struct.pack("<HHI", 50, 50, 50 * (end - start))
    return whole[:start] + whole[start:end] * 50 + patched(whole[end:], 8, counts)


def flip_data(whole, local, _):
    return patched(whole, local + 500, b"\xff")


def large(*sections):
    return elf([*sections, (".data", bytes(17 << 20))])


# The bytes, words of the message, and whether a good kernel is still listed.
CASES = {
    "empty": (lambda: b"", "empty", False),
    "text": (lambda: b"version https://git-lfs\n", "not a cubin, fatbin", False),
    "abi": (lambda: patched(cubin(["k"]), 7, b"\x55"), "ABI, 0x55, is unknown", False),
    "32-bit": (lambda: patched(cubin(["k"]), 4, b"\1"), "32-bit", False),
    "registers": (lambda: cubin(["k"], regs=999), "impossible", False),
    "no code": (lambda: cubin(["k"]).replace(b".text.k", b".test.k"), "has no code", False),
    "zstd": (lambda: fatbin(entry(b"junk" * 9, flags=ZSTD, size=99), GOOD), "zstd", True),
    "lz4": (lambda: fatbin(entry(b"\xff" * 9, flags=LZ4, size=99), GOOD), "LZ4", True),
    "short image": (
        lambda: fatbin(entry(b"\x10a", flags=LZ4, size=9), GOOD),
        "1 bytes, not 9",
        True,
    ),
    "not elf": (lambda: fatbin(entry(bytes(99)), GOOD), "sm_90 image", True),
    "huge image": (lambda: fatbin(entry(b"x", flags=ZSTD, size=1 << 40), GOOD), "1 GiB", True),
    "many images": (lambda: SMALL + fatbin(*[entry(b"")] * 4097), "4096 images", True),
    "fatbin magic": (lambda: elf([(".nv_fatbin", b"X" + SMALL[1:] + SMALL)]), "no fatbin", True),
    "fatbin size": (lambda: SMALL + patched(SMALL, 24, b"\xff" * 8), "past its end", True),
    "fatbin elsewhere": (
        lambda: elf([(".data", SMALL + fatbin(GOOD, bytes(64)))]),
        "header is malformed",
        True,
    ),
    "fatbin in a stream": (
        lambda: zipped({"l": large((".nv_fatbin", b"X" + SMALL[1:] + SMALL))}),
        "!l: cut short or damaged: no fatbin header at offset 64",
        True,
    ),
    "false cubins": (
        lambda: elf([(".data", (cubin([])[:40] + b"\xff" * 24) * 101)]),
        "of 100",
        False,
    ),
    "archive member": (lambda: archive({"bad": SMALL[:99], "good": SMALL}), "!bad: damaged", True),
    "archive header": (lambda: archive({"good": SMALL}) + b"?" * 60, "no member's header", True),
    "thin in a zip": (lambda: zipped({"t": b"!<thin>\n", "good": SMALL}), "!t: a thin", True),
    "checksum": (lambda: with_member("m", SMALL * 2, flip_data), "!m: damaged zip member", True),
    "checksum of a stream": (
        lambda: with_member("m", large((".text", bytes(999)), (".nv_fatbin", SMALL)), flip_data),
        "checksum",
        True,
    ),
    "deflate": (
        lambda: with_member("m", SMALL, lambda z, at, _: patched(z, at + 31, b"\7"), 8),
        "invalid block type",
        True,
    ),
    "encrypted": (
        lambda: with_member("m", SMALL, lambda z, _, at: patched(z, at + 8, b"\1")),
        "encrypted",
        True,
    ),
    "directory": (
        lambda: with_member("m", SMALL, lambda z, _, at: patched(z, at, b"XX")),
        "directory is malformed",
        True,
    ),
    "bzip2": (lambda: zipped({"m": SMALL}, zipfile.ZIP_BZIP2), "other than deflate", False),
    "expansion": (lambda: with_member("m", SMALL * 20, claim_size, 8), "on expansion", True),
    "overlap": (overlapping, "members overlap", True),
    "nesting": (lambda: nested(5), "!z!z!z!z: archives are nested past", False),
    "triton": (
        lambda: zipped({"k.cubin": cubin(["good"]), "k.json": triton_metadata(shared="x")}),
        "Triton metadata",
        True,
    ),
    "triton cut": (
        lambda: zipped({"k.cubin": cubin(["good"]), "k.json": triton_metadata()[:-9]}),
        "Triton metadata",
        True,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_message_names_the_file_and_the_cause(kernfit, tmp_path, case):
    make, words, partial = CASES[case]
    (tmp_path / "input").write_bytes(make())
    listing = kernfit.json("inspect", "input", cwd=tmp_path, status=2)
    (message,) = listing["errors"]
    assert message.startswith("input")
    assert words in message
    assert {kernel["name"] for kernel in listing["kernels"]} == ({"good"} if partial else set())


@pytest.mark.parametrize(
    "whole",
    [
        *map(fixture, ("sm_90a.cubin", "old_sm_80.cubin", "zstd.fatbin", "host.elf")),
        dll([(".nv_fatb", SMALL)]),
        archive({"a": SMALL}),
        zipped({"a": SMALL}),
    ],
    ids=["cubin", "old cubin", "fatbin", "elf", "dll", "archive", "zip"],
)
def test_a_cut_anywhere_is_an_error(kernfit, tmp_path, whole):
    lengths = {*range(1, 8), 16, 63, 64, 65, *range(201, len(whole), 97), len(whole) - 3}
    for length in lengths:
        (tmp_path / f"{length}").write_bytes(whole[:length])
    listing = kernfit.json("inspect", *lengths, cwd=tmp_path, status=2)
    assert {int(message.split(":")[0]) for message in listing["errors"]} == lengths


def test_one_bad_path_hides_no_other(kernfit, tmp_path):
    (tmp_path / "good").write_bytes(SMALL)
    result = kernfit("inspect", "absent", "/dev/zero", "good", cwd=tmp_path, status=2)
    assert "good: 1 kernel" in result.stdout
    assert result.stderr.splitlines() == [
        "kernfit: absent: No such file or directory",
        "kernfit: /dev/zero: not a regular file",
    ]


@pytest.mark.parametrize("choice", [("--arch", "sm_80"), ("--gpu", "sm_86")])
def test_filtered_images_are_never_decompressed(kernfit, tmp_path, choice):
    (tmp_path / "x").write_bytes(fatbin(entry(b"junk", flags=ZSTD, size=99), GOOD))
    assert len(kernfit.json("inspect", tmp_path / "x", *choice)["kernels"]) == 1


def test_nesting_up_to_the_limit_is_read(kernfit, tmp_path):
    (tmp_path / "x").write_bytes(nested(4))
    assert len(kernfit.json("inspect", tmp_path / "x")["kernels"]) == 1


def test_a_flood_of_problems_is_cut_short_and_a_long_name_keeps_its_cause(kernfit, tmp_path):
    (tmp_path / "x").write_bytes(zipped({"n" * 3000: fatbin(*[entry(bytes(8))] * 999)}))
    errors = kernfit.json("inspect", tmp_path / "x", status=2)["errors"]
    assert len(errors) == 21
    assert "damaged cubin" in errors[0]
    assert errors[-1].endswith("and more problems")
