"""The programs of the PGO benchmark: where each comes from, what it is trained on, and what it is timed on.

They were chosen for their variety and because they build quickly. All but SQLite and the two that drive a JSON library
come from Debian's source packages.
"""
import json
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pgo_inputs as inputs

BENCH = Path(__file__).resolve().parent
FILES, CORPUS = BENCH / "pgo", BENCH.parent / "corpus"
sys.path.insert(0, str(CORPUS))
from real import unpack_source  # noqa: E402
from shell import run, sqlite_sources  # noqa: E402

MAKE = f"make -s -B -j{os.cpu_count()}"
CARGO = ("rm -rf target && cargo build -q --release --offline --config='source.crates-io.replace-with=\"debian\"' "
         "--config='source.debian.directory=\"/usr/share/cargo/registry\"'")


@dataclass(frozen=True)
class Program:
    """The commands are lines for /bin/sh that run in the program's tree. In them, {app} stands for the binary."""
    prepare: Callable[[Path], None]  # fills an empty tree
    train: str
    test: str
    choose: str = ""  # a short part of the training, for `optimize` to time, if `train` is too long for that
    serve: str = ""  # if set, `train` and `test` are the load on this server, which listens on {port}
    is_rust: bool = False
    with_gcc: bool = False  # whether it is part of the row for gcc

    @property
    def binary(self) -> str:
        return "target/release/events" if self.is_rust else "app"


def write_makefile(tree: Path, sources: str, defines: str = "", libraries: str = "") -> None:
    shutil.copy(FILES / "Makefile", tree)
    (tree / "program.mk").write_text(f"SOURCES = {sources}\nDEFINES = {defines}\nLIBS = {libraries}\n")


def copy_files(tree: Path, *names: str) -> None:
    for name in names:
        shutil.copy(FILES / name, tree)


def lua(tree: Path) -> None:
    unpack_source("lua5.4", tree)
    write_makefile(tree, "$(filter-out src/luac.c,$(sort $(wildcard src/*.c)))", "-DLUA_USE_LINUX", "-lm -ldl")
    copy_files(tree, "train.lua", "test.lua")


# The objects in which the training spends the most time. The others come from Debian's static library.
CPYTHON_SOURCES = """Objects/unicodeobject.c Python/ceval.c Modules/_sre/sre.c Objects/typeobject.c Objects/longobject.c
    Objects/dictobject.c Objects/listobject.c Objects/abstract.c Objects/object.c Objects/obmalloc.c Objects/call.c
    Objects/tupleobject.c Modules/gcmodule.c Modules/_json.c""".split()
CPYTHON_TESTS = """bisect class dataclasses float fractions functools generators grammar json.test_decode json.test_dump
    json.test_encode_basestring_ascii json.test_pass1 json.test_scanstring list operator re tuple types""".split()
CPYTHON_SHORT_TESTS = ["fractions", "functools", "grammar"]
PYTHON = "PYTHONHASHSEED=0 PYTHONHOME=/usr PYTHONPATH=tests {app} -S"


def cpython(tree: Path) -> None:
    unpack_source("python3.11", tree)
    run("tar xf *.debian.tar.xz && dpkg-source --before-build .", tree)  # the static library has these patches too
    write_makefile(tree, " ".join(CPYTHON_SOURCES) + " main.c",
                   "-std=c11 -DNDEBUG -fwrapv -fvisibility=hidden -fno-pie -DPy_BUILD_CORE -DPy_BUILD_CORE_BUILTIN "
                   "-Ishim -I/usr/include/python3.11 -I/usr/include/python3.11/internal",
                   "-no-pie -rdynamic /usr/lib/python3.11/config-3.11-x86_64-linux-gnu/libpython3.11.a -lexpat -lz -lm")
    shutil.copy(FILES / "python.c", tree / "main.c")
    shutil.copy(CORPUS / "work.py", tree)
    run("mkdir shim tests && mv Lib/test tests", tree)
    # Debian's headers ask for DTrace's probes, whose own header it does not ship.
    (tree / "shim/pydtrace.h").write_text("#undef WITH_DTRACE\n#include_next <pydtrace.h>\n")


def python_tests(names: list[str]) -> str:
    """Succeeds if the tests run to their end. Some of them check times, and fail on a busy machine."""
    return f"{PYTHON} -m unittest {' '.join(f'test.test_{name}' for name in names)} 2>&1 | grep -c '^Ran '"


def sqlite(tree: Path) -> None:
    for name in "sqlite3.c", "sqlite3.h":
        shutil.copy(sqlite_sources() / name, tree)
    write_makefile(tree, "sqlite3.c run_sql.c", libraries="-lm -ldl -lpthread")
    copy_files(tree, "run_sql.c", "library.sql")
    (tree / "orders.sql").write_text(inputs.corpus_sql(CORPUS / "sql.c", 50))


def nlohmann_json(tree: Path) -> None:
    """The corpus's program, with its seed and the depth of its documents as two more arguments."""
    source = (CORPUS / "json.cpp").read_text()
    for old, new in (("    static unsigned state = 1;\n", ""),
                     ("using nlohmann::json;\n", "using nlohmann::json;\nstatic unsigned state;\n"),
                     ("    size_t total = 0;\n", "    size_t total = 0;\n    state = std::atoi(argv[2]);\n"),
                     ("make_tree(5)", "make_tree(std::atoi(argv[3]))")):
        if source.count(old) != 1:
            raise RuntimeError(f"{CORPUS}/json.cpp no longer holds {old!r} once")
        source = source.replace(old, new)
    (tree / "json.cpp").write_text(source)
    shutil.copytree("/usr/include/nlohmann", tree / "include/nlohmann")
    write_makefile(tree, "json.cpp", "-std=c++17 -Iinclude")


def serde_json(tree: Path) -> None:
    shutil.copytree(BENCH / "rust", tree, dirs_exist_ok=True)
    (tree / "log.json").write_text(inputs.documents(inputs.log_lines(800), 100))


def jq(tree: Path) -> None:
    unpack_source("jq", tree)
    (tree / "src/version.h").write_text('#define JQ_VERSION "1.6"\n')
    (tree / "src/builtin.inc").write_text("".join(json.dumps(line) + "\n" for line in (tree / "src/builtin.jq").open()))
    write_makefile(tree, "$(filter-out src/inject_errors.c,$(sort $(wildcard src/*.c)))",
                   "-std=gnu11 -w -I. -D_GNU_SOURCE -DIEEE_8087 -DHAVE_ALLOCA_H -DHAVE_MEMMEM -DHAVE_FLOOR", "-lm")
    copy_files(tree, "train.jq", "test.jq")
    (tree / "orders.json").write_text(json.dumps(inputs.orders(4000), indent=1))
    (tree / "log.json").write_text(json.dumps(inputs.log_lines(8000)))


def write_data_to_compress(tree: Path, size: int) -> None:
    (tree / "train.data").write_bytes(
        inputs.text_and_code("/usr/include/linux", "*.h", "/usr/lib/x86_64-linux-gnu/libc.so.6", size))
    (tree / "test.data").write_bytes(inputs.text_and_code("/usr/lib/python3.11", "*.py", "/usr/bin/perl", size))


def bzip2(tree: Path) -> None:
    unpack_source("bzip2", tree)
    write_makefile(tree, "compress.c decompress.c blocksort.c bzlib.c bzip2.c huffman.c crctable.c randtable.c")
    write_data_to_compress(tree, 1_500_000)


def lz4(tree: Path) -> None:
    unpack_source("lz4", tree)
    write_makefile(tree, "$(sort $(wildcard lib/*.c programs/*.c))", "-Ilib -DXXH_NAMESPACE=LZ4_")
    write_data_to_compress(tree, 3_000_000)


def round_trips(data: str, *levels: int) -> str:
    return " && ".join(f"{{app}} -{level} -c <{data} >packed && {{app}} -d -c <packed | cksum" for level in levels)


def memcached(tree: Path) -> None:
    unpack_source("memcached", tree)
    run(f"./configure CC=clang-22 --disable-extstore --disable-docs && clang-22 -O2 {FILES}/replay.c -o replay", tree)
    modules = """memcached proto_text proto_bin items slabs thread assoc logger crawler hash jenkins_hash murmur3_hash
        daemon stats_prefix util cache bipbuffer base64 itoa_ljust slab_automove authfile restart""".split()
    write_makefile(tree, " ".join(f"{name}.c" for name in modules), "-DHAVE_CONFIG_H -DNDEBUG -I.", "-levent -pthread")
    (tree / "train.requests").write_bytes(inputs.cache_requests(
        1, 150_000, 20_000, 60, {"get": 50, "set": 30, "add": 4, "append": 2, "incr": 6, "delete": 4, "touch": 4}))
    (tree / "test.requests").write_bytes(inputs.cache_requests(
        2, 150_000, 8_000, 120, {"get": 65, "set": 20, "replace": 8, "incr": 2, "delete": 5}))


PROGRAMS = {
    "bzip2": Program(bzip2, round_trips("train.data", 9), round_trips("test.data", 9), with_gcc=True),
    "lz4": Program(lz4, round_trips("train.data", 1, 3, 9), round_trips("test.data", 1, 3, 9), with_gcc=True),
    "lua": Program(lua, "{app} train.lua", "{app} test.lua", with_gcc=True),
    "jq": Program(jq, "{app} -c -f train.jq orders.json", "{app} -r -f test.jq log.json", with_gcc=True),
    "memcached": Program(memcached, "./replay {port} <train.requests", "./replay {port} <test.requests",
                         serve='{app} -l 127.0.0.1 -p {port} -t 1 -u "$(id -un)" -o no_lru_maintainer,no_lru_crawler'),
    "serde_json": Program(serde_json, "{app} 2500", "{app} 800 log.json", is_rust=True),
    "json": Program(nlohmann_json, "{app} 2500 1 5", "{app} 1500 77 6", with_gcc=True),
    "cpython": Program(cpython, python_tests(CPYTHON_TESTS), f"{PYTHON} work.py 200",
                       choose=python_tests(CPYTHON_SHORT_TESTS)),
    "sqlite": Program(sqlite, "{app} <orders.sql", "{app} <library.sql"),
}
