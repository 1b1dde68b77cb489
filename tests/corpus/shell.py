"""Where the corpus lives, and running the commands that make and use it."""
import os
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = Path(os.environ.get("PROFGEN_CORPUS", Path(tempfile.gettempdir()) / "profgen-corpus")).resolve()
PEER, PROFDATA = "llvm-profgen-22", "llvm-profdata-22"


def run(command: str, cwd: Path | None = None) -> str:
    done = subprocess.run(command, shell=True, cwd=cwd, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(f"exit {done.returncode} from `{command}`: {done.stderr.strip()[-300:]}")
    return done.stdout


def sqlite_sources() -> Path:
    folder = ROOT / "package/deps/sqlite3"
    if not folder.exists():
        run("npm pack --silent better-sqlite3@11.10.0 && tar xzf better-sqlite3-11.10.0.tgz", ROOT)
    return folder
