"""The builds of the PGO benchmark. Each is made once and kept as WORK/PROGRAM/builds/BUILD.

  plain, gcc-plain                 without a profile
  instrumented, gcc-instrumented   by instrumented PGO, with no other flag
  default, max, gcc-default        by `profgen optimize`, whose JSON and log are kept beside the binary
  default-matched, max-matched     by instrumented PGO, with the tunings and stages that `optimize` chose
"""
import json
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from pgo_programs import CARGO, MAKE, PROGRAMS, run
from pgo_runs import free_port, record_training, run_workload

INDEPENDENT = ("plain", "instrumented", "gcc-plain", "gcc-instrumented")  # of the version of profgen


@dataclass(frozen=True)
class Tools:
    profgen: Path
    gcc: Path
    record_seconds: float
    optimize_options: tuple[str, ...]


class Builder:
    """Makes the builds of one program."""

    def __init__(self, tools: Tools, work: Path, name: str) -> None:
        self.tools, self.name, self.program = tools, name, PROGRAMS[name]
        self.tree, self.builds = work / name / "tree", work / name / "builds"

    def get(self, build: str) -> Path:
        """The binary, which is made first if it is not there."""
        binary = self.builds / build
        if not binary.exists():
            self.unpack()
            self.builds.mkdir(exist_ok=True)
            if build.endswith("plain"):
                run(self.command(build), self.tree)
            elif build == "gcc-instrumented":
                self.instrument_with_gcc()
            elif build == "instrumented":
                self.use_counts([])
            elif build.endswith("-matched"):
                self.match(build.removesuffix("-matched"))
            else:
                self.optimize(build)
            shutil.copy(self.tree / self.program.binary, f"{binary}.new")
            Path(f"{binary}.new").rename(binary)
        return binary

    def forget(self, build: str) -> None:
        (self.builds / build).unlink(missing_ok=True)

    def result(self, build: str) -> dict:
        """What `profgen optimize --json` printed."""
        self.get(build)
        return json.loads((self.builds / f"{build}.json").read_text())

    def unpack(self) -> None:
        if not self.tree.exists():
            unfinished = self.tree.with_suffix(".new")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            self.program.prepare(unfinished)
            unfinished.rename(self.tree)

    def command(self, build: str) -> str:
        if build.startswith("gcc-"):
            gcc = self.tools.gcc
            return f"{MAKE} CC={gcc} CXX={gcc.with_name(gcc.name.replace('gcc', 'g++'))} LDFLAGS="
        return CARGO if self.program.is_rust else MAKE

    def train(self) -> None:
        run_workload(self.program, self.tree, f"./{self.program.binary}", self.program.train)

    def instrument_with_gcc(self) -> None:
        run(f"find . -name '*.gcda' -delete && {self.command('gcc-')} EXTRA=-fprofile-generate", self.tree)
        self.train()
        run(f"{self.command('gcc-')} EXTRA=-fprofile-use", self.tree)

    def build_with(self, option: str, path: Path, flags: list[str]) -> None:
        """`option` is profile-generate or profile-use."""
        compiler, prefix = ("rustc", "-C") if self.program.is_rust else ("clang", "-f")
        added = [f"--{compiler}={flag}" for flag in (f"{prefix}{option}={path}", *flags)]
        run(shlex.join([str(self.tools.profgen), "build", *added, "--", "sh", "-c", self.command("")]), self.tree)

    def use_counts(self, flags: list[str]) -> None:
        raw, merged = self.builds / "counts", self.builds / "instrumented.profdata"
        if not merged.exists():
            self.build_with("profile-generate", raw, [])
            shutil.rmtree(raw, ignore_errors=True)  # a build script of cargo's writes counts too
            self.train()
            run(f"llvm-profdata-22 merge {raw} -o {merged}.new && mv {merged}.new {merged}")
        self.build_with("profile-use", merged, flags)

    def optimize(self, build: str) -> None:
        """`optimize` never sees the test: it chooses among its candidates by timing the training."""
        program, kept = self.program, self.builds / build
        names = {"app": f"./{program.binary}", "port": free_port()}
        commands = {"build": self.command(build), "run": program.train.format(**names),
                    "test": program.choose.format(**names), "serve": program.serve.format(**names)}
        words = [str(self.tools.profgen), "optimize", *(f"--{key}={line}" for key, line in commands.items() if line),
                 *(["--effort=max"] if build == "max" else []), f"--record-time={self.tools.record_seconds:g}",
                 *self.tools.optimize_options, "--json", "-o", f"{kept}.prof"]
        self.forget(f"{build}-matched")
        run(f"{shlex.join(words)} >{kept}.json 2>{kept}.log || {{ tail -n 5 {kept}.log >&2; exit 1; }}", self.tree)

    def match(self, build: str) -> None:
        result = self.result(build)
        recipe = result["recipe"] or {"tuning_flags": [], "post_link": None}  # the baseline stayed
        if not recipe["post_link"]:
            self.use_counts(recipe["tuning_flags"])
            return
        if recipe["post_link"] != "bolt":
            raise RuntimeError(f"only BOLT's stage can be matched, and {build} chose {recipe['post_link']}")
        relocations = ("-Clink-arg=" if self.program.is_rust else "") + "-Wl,--emit-relocs"
        self.use_counts([*recipe["tuning_flags"], relocations])
        profgen, (_, yaml) = self.tools.profgen, result["post_link"]["files"]
        recording, traces, own_yaml = (Path(f"{self.builds / build}-matched.{suffix}")
                                       for suffix in ("perf.data", "traces", "yaml"))
        record_training(self.program, self.tree, f"{profgen} record -F 4000 -o {recording} 2>{recording}.log",
                        self.tools.record_seconds)
        binary = self.program.binary
        run(f"{profgen} --binary={binary} --perfdata={recording} --format=bolt -o {traces} && "
            f"llvm-bolt-22 {binary} --aggregate-only --profile-format=yaml --pa -p {traces} -o {own_yaml}", self.tree)
        commands = [command for command in result["post_link"]["commands"] if yaml in command]
        if len(commands) != 1:
            raise RuntimeError(f"not exactly one of BOLT's commands names {yaml}")
        run(commands[0].replace(yaml, str(own_yaml)), self.tree)
