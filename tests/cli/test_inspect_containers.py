"""The files that people ship: each must give the kernels of what it holds."""

import io
import os
import shutil
import struct
import subprocess
import zipfile

import pytest
from containers import (
    FIXTURES,
    archive,
    cubin,
    dll,
    elf,
    entry,
    fatbin,
    fixture,
    triton_metadata,
    zipped,
)

HOST = fixture("host.elf")
SMALL = fatbin(entry(cubin(["small"])))
PADDING = bytes(17 << 20)  # a member this large is read as it is inflated, not from a copy


@pytest.fixture
def read(kernfit, tmp_path):
    def listing(data, *arguments):
        (tmp_path / "x").write_bytes(data)
        return kernfit.json("inspect", "x", *arguments, cwd=tmp_path)

    return listing


def places(listing):
    return list(dict.fromkeys((kernel["file"], kernel["section"]) for kernel in listing["kernels"]))


def contents(listing):
    return [kernel | {"file": None} for kernel in listing["kernels"] + listing["modules"]]


def large_library(**layout):
    many = b"".join(fatbin(entry(cubin([f"k{i}"]) + bytes(1 << 20))) for i in range(20))
    sections = [(".nv_fatbin", fixture("zstd.fatbin") + many), (".data", b"x" + cubin(["bare"]))]
    return elf([*sections, ("__nv_relfatbin", SMALL), (".rodata", SMALL)], **layout)


def test_finds_modules_outside_the_usual_section_at_any_alignment(read):
    constant = SMALL[:16] + b"in a program that parses fatbins" * 100
    sections = [
        (".text", constant),
        (".rodata", b"odd" + SMALL + b"\x7fELF" + cubin(["bare"], table_first=True)),
        (".nv_fatbin", SMALL + b"\0" + bytes(31) + SMALL),
    ]
    kernels = read(elf(sections))["kernels"]
    assert [(kernel["section"], kernel["name"]) for kernel in kernels] == [
        *(
            (".rodata", "small"),
            (".rodata", "bare"),
            (".nv_fatbin", "small"),
            (".nv_fatbin", "small"),
        )
    ]


def test_a_library_with_no_section_table(read):
    stripped = HOST[:40] + bytes(8) + HOST[48:]
    assert len(read(stripped)["kernels"]) == 17


def test_a_host_binary_with_no_cuda_code_is_not_an_error(kernfit):
    result = kernfit("inspect", shutil.which("sh"))
    assert (result.stdout, result.stderr) == ("", "kernfit: no CUDA code found\n")


def test_more_sections_than_the_elf_header_can_count(read):
    assert len(read(cubin([f"k{i}" for i in range(70_000)]))["kernels"]) == 70_000


def test_windows_dll(read):
    sections = [(".text", b"\xc3"), (".nv_fatb", SMALL), ("__nv_rel", SMALL), (".rdata", SMALL)]
    assert places(read(dll(sections))) == [("x", ".nv_fatb"), ("x", ".rdata")]


@pytest.mark.skipif(not (shutil.which("clang") and shutil.which("lld-link")), reason="needs LLVM")
def test_windows_files_from_a_real_linker(kernfit, tmp_path):
    (tmp_path / "k.s").write_text(f'.section .nv_fatb,"dr"\n.incbin "{FIXTURES}/lz4.fatbin"\n')
    for command in (
        "clang --target=x86_64-windows-msvc -c k.s -o k.obj",
        "lld-link /dll /noentry /opt:noref k.obj /out:k.dll",
        "lld-link /lib k.obj /out:static.lib",
    ):
        subprocess.run(command.split(), cwd=tmp_path, check=True)
    listing = kernfit.json("inspect", "k.obj", "k.dll", "static.lib", cwd=tmp_path)
    assert places(listing) == [
        (file, ".nv_fatb") for file in ("k.obj", "k.dll", "static.lib!k.obj")
    ]
    assert len(listing["kernels"]) == 3 * 7


@pytest.mark.parametrize("style", ["gnu", "bsd", "windows"])
def test_static_archive(read, style):
    members = {
        "notes": b"odd",
        "a name longer than sixteen.o": HOST,
        "b.o": fixture("unlinked.elf"),
    }
    assert places(read(archive(members, style))) == [
        ("x!a name longer than sixteen.o", ".nv_fatbin"),
        ("x!b.o", "__nv_relfatbin"),
    ]


def test_archives_from_ar_thin_ones_too(kernfit, tmp_path):
    (tmp_path / "lib").mkdir()
    for name in ("a.o", "b.o", "c.o"):
        (tmp_path / name).write_bytes(HOST)
    subprocess.run(["ar", "rc", "full.a", "b.o", "c.o"], cwd=tmp_path, check=True)
    subprocess.run(["ar", "rcT", "lib/thin.a", "a.o", "full.a"], cwd=tmp_path, check=True)
    files = [file for file, _ in places(kernfit.json("inspect", "lib/thin.a", cwd=tmp_path))]
    assert files == [f"lib/thin.a!../{name}" for name in ("a.o", "full.a!b.o", "full.a!c.o")]

    (tmp_path / "a.o").unlink()
    listing = kernfit.json("inspect", "lib/thin.a", cwd=tmp_path, status=2)
    assert listing["errors"] == ["lib/thin.a!../a.o: No such file or directory"]
    assert len(listing["kernels"]) == 2 * 17


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_wheel_members_go_by_content_and_keep_their_order(read, method):
    members = {"p/": b"", "p/fake.so": b"text", "p/small": SMALL, "p/real.txt": HOST}
    members["p/inner.whl"] = zipped({"lib.a": archive({"k.o": HOST})})
    files = [file for file, _ in places(read(zipped(members, method)))]
    assert files == ["x!p/small", "x!p/real.txt", "x!p/inner.whl!lib.a!k.o"]


def test_zip64(read, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    data = zipped({"a": SMALL, "b": HOST})
    assert struct.pack("<II", 0xFFFFFFFF, 0xFFFFFFFF) in data
    assert len(read(data)["kernels"]) == 18


def test_zip_written_to_a_pipe_and_an_empty_one(read):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    with zipfile.ZipFile(pipe := Pipe(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("a", SMALL)
        file.comment = b"a comment"
    assert len(read(pipe.getvalue())["kernels"]) == 1
    assert read(zipped({}))["kernels"] == []


@pytest.mark.parametrize("table_first", [False, True])
@pytest.mark.parametrize("arguments", [[], ["--gpu", "sm_89"], ["--arch", "sm_90"]])
def test_a_large_member_reads_as_the_file_does(read, table_first, arguments):
    library = large_library(table_first=table_first)
    alone = contents(read(library, *arguments))
    assert len(alone) >= 30
    assert contents(read(zipped({"lib.so": library}), *arguments)) == alone


def test_section_names_far_before_the_table_as_lld_leaves_them(read):
    library = large_library()
    (table,) = struct.unpack_from("<Q", library, 40)
    moved = struct.pack("<Q", table + len(PADDING))
    library = library[:40] + moved + library[48:table] + PADDING + library[table:]
    assert contents(read(zipped({"lib.so": library}))) == contents(read(library))


def test_large_archives_and_zips_within_a_zip(read):
    members = {"a": HOST, "b": elf([(".data", PADDING), (".nv_fatbin", SMALL)]), "c": SMALL}
    outer = zipped({"lib.a": archive(members), "in.zip": zipped(members, zipfile.ZIP_STORED)})
    files = [file for file, _ in places(read(outer))]
    assert files == [f"x!{inner}!{name}" for inner in ("lib.a", "in.zip") for name in "abc"]


def test_threads_change_nothing(read):
    wheel = zipped({f"{i}.so": HOST for i in range(40)} | {"big.so": large_library()})
    assert read(wheel, "--jobs", 1) == read(wheel, "--jobs", 9)


def test_folder_is_read_by_name_and_each_file_once(kernfit, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/lib.so.1").write_bytes(HOST)
    (tmp_path / "sub/lib.so").symlink_to("lib.so.1")
    (tmp_path / "sub/loop").symlink_to("..")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "a.dat").write_bytes(SMALL)
    (tmp_path / "empty").touch()
    (tmp_path / "notes").write_text("MZ is how this note starts" * 10)
    os.mkfifo(tmp_path / "pipe")
    listing = kernfit.json("inspect", ".", cwd=tmp_path)
    assert places(listing) == [("./a.dat", None), ("./sub/lib.so", ".nv_fatbin")]
    assert len(listing["kernels"]) == 18


def test_pipe(kernfit):
    with subprocess.Popen(["cat", FIXTURES / "host.elf"], stdout=subprocess.PIPE) as cat:
        assert len(kernfit.json("inspect", "/dev/stdin", stdin=cat.stdout)["kernels"]) == 17


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("changes", "cluster"),
    [({}, None), ({"num_ctas": 2}, [2, 1, 1]), ({"cluster_dims": [2, 2, 1]}, [2, 2, 1])],
)
def test_triton_cache(kernfit, tmp_path, packed, changes, cluster):
    cache = {
        "softmax.cubin": fixture("triton.cubin"),
        "softmax.ptx": fixture("triton.ptx"),
        "softmax.json": triton_metadata(**changes),
        "other.cubin": cubin(["other"]),
        "other.json": b"[not Triton's]",
    }
    for name, data in ({"cache.zip": zipped(cache)} if packed else cache).items():
        (tmp_path / name).write_bytes(data)
    listing = kernfit.json("inspect", tmp_path, "--gpu", "h100-sxm")
    other, softmax = sorted(listing["kernels"], key=lambda kernel: kernel["name"])
    launch = {"block": [256, 1, 1], "cluster": cluster, "dynamic_smem": 65536, "cooperative": False}
    assert (softmax["launch"], other["launch"]) == (launch, None)
    assert softmax["gpus"][0]["blocks_per_sm"] == 3
    assert listing["needs_jit"] == []
