"""Each mapping in a recording has the build id of the file that was really mapped."""
import os
import re
import shutil

from recording import FAST, AgentAlone, RecordingCase, public
from support import TESTS, build, profgen, run
from test_debug_info import build_id
from test_record_hardware import SKYLAKE, MockedCase

SERVICE = """#include <stdio.h>
#include <time.h>
volatile long sink;
__attribute__((noinline)) static void NAME(void) {
    for (long i = 0; i < 100000; i++)
        if (i % STEP) sink += i;
}
int main(int argc, char **argv) {
    if (argc > 1) { puts("ready"); fflush(stdout); }
    while (argc > 1 || clock() < CLOCKS_PER_SEC / 6) NAME();
}
"""
DEPLOYS = "cp new next && mv next svc", "cp new svc", "rm svc && cp new svc"


class Upgrades:
    def make_builds(self, old_flags=""):
        source = self.write("svc.c", SERVICE)
        for name, flags in ("old", f"-O2 -DSTEP=3 {old_flags}"), ("new", "-O1 -DSTEP=7"):
            run("gcc", "-g", *flags.split(), f"-DNAME={name}_work", source, "-o", self.folder / name)

    def deploying(self, deploy):
        return "sh", "-c", f"rm -f svc; cp old svc; ./svc; {deploy}; ./svc; true"

    def mapped_ids(self):
        """Those of the service's mappings, in their order and as perf reads them."""
        events = self.script("pid", "--show-mmap-events")
        return list(dict.fromkeys(re.findall(r"(?m)(?: <(\w+)>)?\]: r-xp \S*/svc(?: \(deleted\))?$", events)))

    def ids_of(self, *names):
        return [build_id(self.folder / name) for name in names]


class Software(Upgrades, RecordingCase):
    def profile(self, binary, *words):
        return profgen("--perfdata=perf.data", f"--binary={binary}", "--format=text", "-o", "-", *words,
                       cwd=self.folder).stdout

    def test_each_build_at_a_path_gets_its_own_samples(self):
        self.make_builds()
        for deploy in DEPLOYS:
            with self.subTest(deploy):
                self.record(*FAST, *self.deploying(deploy))
                self.assertEqual(self.mapped_ids(), self.ids_of("old", "new"))
                pids = re.findall(r"(?m)MMAP2 (\d+)/.*/svc$", self.script("pid", "--show-mmap-events"))
                for binary, pid in ("old", pids[0]), ("svc", pids[-1]):
                    self.assert_same(self.profile(binary), self.profile(binary, f"--pid={pid}"))

    def test_a_build_without_an_id_does_not_get_that_of_its_successor(self):
        self.make_builds("-Wl,--build-id=none")
        self.record(*FAST, *self.deploying(DEPLOYS[0]))
        self.assertEqual(self.mapped_ids(), ["", *self.ids_of("new")])
        kept = self.write("kept/svc", (self.folder / "old").read_bytes())
        pid = re.search(r"(?m)MMAP2 (\d+)/.*/svc$", self.script("pid", "--show-mmap-events"))[1]
        self.assert_same(self.profile(kept), self.profile(kept, f"--pid={pid}"))

    def test_a_process_whose_file_was_replaced_before_the_recording(self):
        self.make_builds()
        service = self.serve(shutil.copy(self.folder / "old", self.folder / "svc"), "serve")
        self.as_user("sh", "-c", DEPLOYS[0])
        self.record(*FAST, "-p", service.pid, "--duration=0.3")
        self.assertEqual(self.mapped_ids(), self.ids_of("old"))
        self.assertIn("old_work:", self.profile("old"))
        self.assert_refused(["--perfdata=perf.data", "--binary=svc"], *self.ids_of("old", "new"))


class WithoutPerfEvents(AgentAlone, Software):
    test_a_process_whose_file_was_replaced_before_the_recording = None  # -p needs perf events


class BeforeLinux512(Software):
    """The kernel refuses to report build ids, so the recorder reads them from the files."""

    def record(self, *words):
        shim = public(build("gcc -O1 -shared -fPIC", TESTS / "fixtures/record/no_build_ids.c", "no_build_ids.so"))
        return super().record(*words, env={**os.environ, "LD_PRELOAD": str(shim),
                                           "ASAN_OPTIONS": "verify_asan_link_order=0"})

    def test_the_sampler_is_the_same(self):
        self.assertEqual(self.record(*FAST, "true").stderr.splitlines()[0],
                         super().record(*FAST, "true").stderr.splitlines()[0])


class Hardware(Upgrades, MockedCase):
    def test_each_build_at_a_path_has_its_own_id(self):
        self.make_builds()
        self.machine(SKYLAKE)
        for deploy in DEPLOYS:
            with self.subTest(deploy):
                self.sample("--sampler=hardware", *self.deploying(deploy))
                self.assertEqual(self.mapped_ids(), self.ids_of("old", "new"))
