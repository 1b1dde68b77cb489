"""Builds the programs of cases.py, and samples them with the simulator."""
import re
import tempfile
from pathlib import Path

from cases import BUILDS, LINES, Case
from shell import HERE, ROOT, run, sqlite_sources

PYTHON = Path("/usr/bin/python3.11")


def build_python(binary: Path) -> None:
    """The distribution's interpreter (gcc, LTO, split functions), rejoined with its debug file."""
    build_id = run(f"readelf -n {PYTHON}").split("Build ID: ")[1].split()[0]
    run(f"eu-unstrip {PYTHON} /usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug -o {binary}")


def build_huge(binary: Path) -> None:
    """SQLite beside 60 renamed copies of itself that never run: a large binary with a small hot part."""
    compiler = f"clang-22 {LINES} -funique-internal-linkage-names -I{sqlite_sources()}"
    with tempfile.TemporaryDirectory() as work:
        run(f"{compiler} -c {sqlite_sources()}/sqlite3.c -o {work}/hot.o")
        code = Path(work, "hot.o").read_bytes()
        for copy in range(60):
            renamed = code.replace(b"sqlite3", b"cold%03d" % copy)
            Path(work, f"cold{copy:03}.o").write_bytes(re.sub(rb"__uniq\.\d{3}", b"__uniq.%03d" % copy, renamed))
        run(f"{compiler} {HERE}/sql.c {work}/*.o -lm -o {binary}")


def build(name: str) -> Path:
    binary = ROOT / "bin" / name
    if binary.exists():
        return binary
    binary.parent.mkdir(parents=True, exist_ok=True)
    if name in BUILDS:
        compiler, source = BUILDS[name]
        extra = f"-I{sqlite_sources()} {sqlite_sources()}/sqlite3.c -lm" if source == "sql.c" else ""
        run(f"{compiler} {HERE / source} {extra} -o {binary}")
    else:
        {"python": build_python, "huge": build_huge}[name](binary)
    return binary


def make(name: str, case: Case) -> Path:
    """Returns a folder holding perf.txt, perf.data and `args`, the option that names the binary."""
    folder = ROOT / name
    if not (folder / "args").exists():
        folder.mkdir(parents=True, exist_ok=True)
        binary, script = build(case.build), HERE / "work.py" if case.build == "python" else ""
        lbrsim = f"PYTHONHOME=/usr PYTHONHASHSEED=0 {HERE.parent}/lbrsim/lbrsim"
        run(f"{lbrsim} out=perf,{case.sampling} {binary} {script} {case.rounds}", folder)
        (folder / "args").write_text(f"--binary={binary}")
    return folder
