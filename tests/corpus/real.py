"""Large real programs, each sampled by `profgen record` while it runs a workload that uses much of its code.

A program's folder holds perf.data, the same samples as flat.txt and (with call stacks) as cs.txt, and the binary with
its debug information in whole/. A packaged program is also in split/, with only its symbols, without which
llvm-profgen finds no code; `debug` is its compressed debug file as shipped.
Packages are only unpacked, never installed.
"""
import os
import shutil
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from shell import ROOT, run

FORK, SAMPLE, MMAP2 = 7, 9, 10  # PERF_RECORD_ types
TID, CALLCHAIN = 2, 32  # PERF_SAMPLE_ bits, as are those of the next two lines
WORDS_BEFORE_TID = (1 << 16, 1)
WORDS_BEFORE_STACK = (*WORDS_BEFORE_TID, TID, 4, 8, 64, 512, 128, 256)
FIRST_MARKER = 1 << 63  # larger entries of a call stack are no addresses


def records_of(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The type and the body of each record of a perf.data file."""
    at, size = struct.unpack_from("2Q", data, 40)
    end = at + size
    while at < end:
        kind, _, length = struct.unpack_from("IHH", data, at)
        yield kind, data[at + 8:at + length]
        at += length


def mapping_line(body: bytes) -> str:
    start, span, offset = struct.unpack_from("3Q", body, 8)
    path = body[64:].split(b"\0")[0].decode()
    return f"PERF_RECORD_MMAP2 1/1: [{start:#x}({span:#x}) @ {offset:#x} 08:01 1 0]: r-xp {path}\n"


def write_texts(folder: Path) -> None:
    """Writes the recording as perf script prints it, but in the form that llvm-profgen needs. Call stacks have virtual
    addresses. And since that tool knows only one address space, a process's mappings are repeated whenever its samples
    follow those of another."""
    data = (folder / "perf.data").read_bytes()
    fields, = struct.unpack_from("Q", data, struct.unpack_from("Q", data, 24)[0] + 24)
    assert fields & CALLCHAIN and fields & TID
    pid_at, stack_at = (8 * sum(bool(fields & bit) for bit in bits) for bits in (WORDS_BEFORE_TID, WORDS_BEFORE_STACK))
    mappings: dict[int, str] = defaultdict(str)
    printed = ""
    with (folder / "flat.txt").open("w") as flat, (folder / "cs.txt").open("w") as contexts:
        for kind, body in records_of(data):
            if kind == MMAP2:
                mappings[struct.unpack_from("I", body)[0]] += mapping_line(body)
            elif kind == FORK:
                child, parent = struct.unpack_from("II", body)
                mappings[child] = mappings[parent]
            elif kind == SAMPLE:
                own = mappings[struct.unpack_from("I", body, pid_at)[0]]
                news, printed = "" if own is printed else own.removeprefix(printed), own
                depth, = struct.unpack_from("Q", body, stack_at)
                *frames, count = struct.unpack_from(f"{depth + 1}Q", body, stack_at + 8)
                words = struct.unpack_from(f"{3 * count}Q", body, stack_at + 16 + 8 * depth)
                branches = "".join(f" {a:#x}/{b:#x}/P/-/-/1 " for a, b in zip(words[::3], words[1::3])) + "\n"
                flat.write(f"{news} {words[1]:16x}{branches}")
                contexts.write(f"{news}\n" + "".join(f"\t{f:16x}\n" for f in frames if f < FIRST_MARKER) + branches)


def unpack(folder: Path, packages: str, binary: str) -> None:
    """Unpacks the packages into root/, and takes one binary and its debug file from there."""
    run(f"apt-get download -qq {packages} && for deb in *.deb; do dpkg -x $deb root && rm $deb; done", folder)
    build_id = run(f"readelf -n root/{binary}", folder).split("Build ID: ")[1].split()[0]
    whole = f"whole/{Path(binary).name}"
    run(f"mkdir -p split whole && "
        f"cp root/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug debug && "
        f"eu-unstrip root/{binary} debug -o {whole} && eu-elfcompress -q -t none {whole} && "
        f"objcopy --strip-debug {whole} split/{Path(binary).name}", folder)


def jvm(folder: Path) -> str:
    """Debian's libjvm.so (gcc, C++) while its compiler is busy. The machine needs a Java 17's files under /etc."""
    home = "usr/lib/jvm/java-17-openjdk-amd64"
    unpack(folder, "openjdk-17-dbg openjdk-17-jre-headless openjdk-17-jdk-headless", f"{home}/lib/server/libjvm.so")
    (folder / "Hello.java").write_text(
        "import java.util.stream.*;\n"
        "public class Hello { public static void main(String[] words) {\n"
        "    System.out.println(IntStream.range(0, 100).boxed()"
        ".collect(Collectors.groupingBy(i -> i % 7)).size()); } }\n")
    return f"exec root/{home}/bin/java -Xcomp -XX:-TieredCompilation Hello.java"


CEPH_WORK = """
export LD_LIBRARY_PATH=root/lib/x86_64-linux-gnu:root/usr/lib/x86_64-linux-gnu:root/usr/lib/x86_64-linux-gnu/ceph
export PATH=root/usr/bin:$PATH CEPH_CONF=/dev/null CEPH_ARGS=--no-mon-config
set -e
for disks in $(seq 24 8 176); do
    crushtool --build --num_osds $disks host straw2 4 rack straw2 2 root straw2 0 -o root/crush
    crushtool -d root/crush -o root/crush.txt
    crushtool -c root/crush.txt -o root/crush
    crushtool -i root/crush --reweight --check $disks --tree --dump --test --num-rep 3 --max-x 200 --show-utilization
    osdmaptool root/map --createsimple $disks --clobber --with-default-pool --pg-bits 2 --pgp-bits 2
    osdmaptool root/map --import-crush root/crush
    osdmaptool root/map --mark-up-in --mark-out 3 --health --test-map-pgs-dump --dump json-pretty
    osdmaptool root/map --mark-up-in --upmap root/moves --upmap-deviation 1 --upmap-max 40 --save
    osdmaptool root/map --mark-up-in --tree --print --clean-temps --upmap-cleanup root/moves
    ceph-authtool -C root/keyring -n client.$disks --gen-key --cap osd 'allow rw' -l
    ceph-conf --dump-all --format json-pretty
done
"""


def ceph(folder: Path) -> str:
    """Debian's libceph-common.so (gcc, C++ with many templates) under the tools that edit a cluster's maps as files."""
    unpack(folder, "librados2 librados2-dbg ceph-base ceph-common libboost-thread1.74.0 libboost-iostreams1.74.0 "
           "libboost-program-options1.74.0 libfmt9 libibverbs1 librdmacm1 libnl-3-200 libnl-route-3-200",
           "usr/lib/x86_64-linux-gnu/ceph/libceph-common.so.2")
    return CEPH_WORK


CPYTHON_TESTS = """
    array ast binascii bisect bytes class collections csv dataclasses descr float fractions fstring
    functools generators grammar heapq json list marshal math memoryview operator patma pyexpat range re
    struct tuple types typing xml_etree_c""".split()


# The system's Python freezes the modules, which saves two of the three links.
CPYTHON_MAKE = (f"make -j{os.cpu_count()} PYTHON_FOR_FREEZE=/usr/bin/python3.11 FREEZE_MODULE_DEPS= "
                "FREEZE_MODULE_BOOTSTRAP_DEPS= "
                "FREEZE_MODULE_BOOTSTRAP='/usr/bin/python3.11 Programs/_freeze_module.py' pybuilddir.txt")


def unpack_source(package: str, root: Path) -> None:
    """Unpacks the upstream part of one of Debian's source packages."""
    (root / "lists/partial").mkdir(parents=True, exist_ok=True)
    (root / "sources.list").write_text("deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
                                       "http://deb.debian.org/debian bookworm main\n")
    apt = (f"apt-get -qq -o Dir::Etc::SourceList={root}/sources.list -o Dir::Etc::SourceParts=- "
           f"-o Dir::State::Lists={root}/lists -o Dir::Cache={root}/cache")
    run(f"{apt} update && {apt} source --download-only {package} && "
        f"tar xf {package}_*.orig.tar.?z --strip-components=1", root)


def configure_cpython(root: Path, compile_flags: str, link_flags: str) -> None:
    """For a build by clang, with the modules built in."""
    unpack_source("python3.11", root)
    run(f"MODULE_BUILDTYPE=static CC=clang-22 AR=llvm-ar-22 OPT='-DNDEBUG -fwrapv' CFLAGS_NODIST='{compile_flags}' "
        f"LDFLAGS_NODIST='{link_flags}' ./configure --disable-test-modules && "
        "grep -vE '^(_gdbm|_tkinter|nis|_ssl|_hashlib|_sqlite3|_uuid) ' Modules/Setup.stdlib >Modules/Setup.local && "
        "make Makefile", root)


def cpython(folder: Path) -> str:
    """CPython, by clang with pseudo-probes and ThinLTO, while it runs its own tests."""
    root = folder / "root"
    if not (root / "python").exists():
        configure_cpython(root, "-O2 -g -fpseudo-probe-for-profiling -funique-internal-linkage-names "
                          "-fno-omit-frame-pointer -flto=thin", "-O2 -flto=thin -fuse-ld=lld")
        run(CPYTHON_MAKE, root)
    run("mkdir -p whole && cp root/python whole", folder)
    # Some tests fail without the modules that are left out. They have run their code all the same.
    return "root/python -m test " + " ".join(f"test_{name}" for name in CPYTHON_TESTS) + " >tests.log; true"


# name: (the function that prepares the folder and returns the workload as a script, samples per CPU second)
PROGRAMS = {"jvm": (jvm, 4000), "ceph": (ceph, 4000), "cpython": (cpython, 2000)}
PACKAGED = ("jvm", "ceph")


def make(name: str, profgen: str) -> Path:
    folder = ROOT / name
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        prepare, frequency = PROGRAMS[name]
        (folder / "work.sh").write_text(prepare(folder))
        run(f"{profgen} record -g -F {frequency} -o perf.data -- sh work.sh", folder)
        write_texts(folder)
        shutil.rmtree(folder / "root")
        (folder / "done").touch()
    return folder
