"""`profgen watch`. Each test waits until a build appears in the store, and selects only processes that it started."""
import os
import re
import resource
import secrets
import shutil
import signal
import subprocess
from pathlib import Path

from recording import RecordingCase, forbidding, public, wait_for
from support import PROFGEN, ROOT, TESTS, build, run, skip
from test_record_hardware import SKYLAKE

PHASES = TESTS / "fixtures/phases.c"
FIRST, SECOND, THIRD = (letter * 40 for letter in "abc")
EAGER = ("--store=store", "--every=0.1", "--overhead=30")


def release(build_id, flags=""):
    return public(build(f"gcc -O1 -Wl,--build-id=0x{build_id} {flags}", PHASES, "phases"))


class WatchCase(RecordingCase):
    def setUp(self):
        super().setUp()
        self.name = f"w{secrets.token_hex(6)}"
        self.log = self.folder / "log"

    def install(self, build_id, name=None):
        return Path(shutil.copy(release(build_id), self.folder / "new")).replace(self.folder / (name or self.name))

    def watch(self, *words, before=(), **options):
        return self.start("sh", "-c", 'exec "$@" 2>log', "sh", *before, public(PROFGEN), "watch", *EAGER, *words,
                          **options)

    def intervals(self, build_id):
        return list(self.folder.glob(f"store/build-{build_id}/*/*.interval"))

    def wait_for_build(self, build_id):
        wait_for(lambda: self.intervals(build_id))

    def wait_for_words(self, words):
        wait_for(lambda: self.log.exists() and words in self.log.read_text())

    def end(self, watcher):
        watcher.terminate()
        self.assertEqual(watcher.wait(60), 0, self.log.read_text())

    def end_service(self, service):
        service.stdin.close()
        self.assertEqual(service.wait(60), 0)


class ByName(WatchCase):
    def test_it_waits_follows_a_restart_into_an_upgrade_and_samples_nothing_else(self):
        self.start(self.install(THIRD, self.name + "x"), "until_input")
        watcher = self.watch(f"--name={self.name}")
        self.wait_for_words("waiting")
        for build_id in FIRST, SECOND:
            service = self.start(self.install(build_id), "until_input")
            self.wait_for_build(build_id)
            self.end_service(service)
        self.end(watcher)
        self.assertEqual(self.intervals(THIRD), [])

    def test_a_program_and_a_library_that_were_replaced_before_it_began(self):
        library = Path(shutil.copy(release(FIRST, "-shared -fPIC"), self.folder / "libphases.so"))
        run("gcc", f"-L{self.folder}", "-lphases", f"-Wl,-rpath,{self.folder}", "-o", self.folder / self.name)
        self.serve(self.folder / self.name, "handle:10", "until_input")
        Path(shutil.copy(release(THIRD, "-shared -fPIC"), self.folder / "new")).replace(library)
        self.install(THIRD)
        watcher = self.watch(f"--name={self.folder / self.name}")
        self.wait_for_build(FIRST)
        self.end(watcher)
        self.assertEqual(self.intervals(THIRD), [])

    def test_a_child_and_an_exec(self):
        shell = shutil.copy(shutil.which("sh"), self.folder / self.name)
        service = self.start(shell, "-c", f"{release(FIRST)} until_input; read line; exec {release(SECOND)} serve:60")
        watcher = self.watch(f"--name={self.name}")
        self.wait_for_build(FIRST)
        service.stdin.write("\n")
        service.stdin.flush()
        self.wait_for_build(SECOND)
        self.end(watcher)

    def test_a_program_in_a_mount_namespace_of_its_own(self):
        (self.folder / "root").mkdir()
        self.start("unshare", "-Urm", "sh", "-c", f"mount -t tmpfs none root && cp {release(FIRST)} root/{self.name} "
                   f"&& exec root/{self.name} until_input")
        watcher = self.watch(f"--name={self.name}")
        self.wait_for_build(FIRST)
        self.end(watcher)
        self.assertTrue((self.folder / f"store/build-{FIRST}/code.zst").exists())

    def test_a_process_that_takes_over_the_id_is_not_sampled(self):
        self.write("script", f"""set -e
            await() {{ until ls store/build-$1/*/*.interval >/dev/null 2>&1; do kill -0 $watcher; sleep 0.02; done; }}
            {public(PROFGEN)} watch {' '.join(EAGER)} --name={self.name} & watcher=$!
            {self.install(FIRST)} serve:60 & first=$!
            await {FIRST}
            kill -STOP $watcher; kill $first; wait $first || true
            echo $((first - 1)) >/proc/sys/kernel/ns_last_pid
            {release(THIRD)} serve:60 & test $! = $first
            kill -CONT $watcher
            cp {release(SECOND)} new; mv new {self.name}; ./{self.name} serve:60 &
            await {SECOND}
            kill $watcher; wait $watcher""")
        self.as_user("unshare", "-Urpf", "--kill-child", "--mount-proc", "sh", "script")
        self.assertEqual(self.intervals(THIRD), [])

    def test_sigterm_stores_the_last_interval(self):
        watcher = self.watch("--every=1000", "--", self.install(FIRST), "serve:0.3", "handle:15", "until_input")
        self.assertEqual(watcher.stdout.readline(), "ready\n")
        self.assertEqual(self.intervals(FIRST), [])
        self.end(watcher)
        self.assertNotEqual(self.intervals(FIRST), [])

    def test_a_failure_to_store_is_one_warning_and_it_goes_on(self):
        self.start(self.install(FIRST), "until_input")
        hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        watcher = self.start("prlimit", "--fsize=0:", public(PROFGEN), "watch", *EAGER, "--quiet",
                             f"--name={self.name}")
        self.assertRegex(watcher.stderr.readline(), "warning: .*File too large")
        self.as_user("prlimit", f"--pid={watcher.pid}", f"--fsize={hard}:")
        self.wait_for_build(FIRST)
        watcher.terminate()
        self.assertNotIn("File too large", watcher.communicate()[1])
        self.assertEqual(watcher.returncode, 0)

    def test_the_hardware_sampler_gets_a_period_that_fits_the_overhead(self):
        text = "vendor_id\t: {}\ncpu family\t: {}\nmodel name\t: Mock\nmodel\t\t: {}\n".format(*SKYLAKE)
        self.write("machine/proc/cpuinfo", text)
        events = self.write("machine/events", "")
        events.chmod(0o666)
        shim = public(build("gcc -O1 -shared -fPIC", TESTS / "fixtures/mock_pmu.c", "mock_pmu.so"))
        service = self.start(self.install(FIRST), "until_input")
        watcher = self.watch("--overhead=2", f"--name={self.name}", before=(
            "env", f"LD_PRELOAD={shim}", f"MOCK_MACHINE={self.folder}/machine",
            "ASAN_OPTIONS=verify_asan_link_order=0"))
        self.wait_for_words(f"sampling process {service.pid}")
        self.end(watcher)
        self.assertIn("sampling with the CPU's branch records", self.log.read_text())
        self.assertIn("config=0x20c4 precision=2 period=200001", events.read_text())


class Commands(WatchCase):
    def test_it_ends_as_the_command_does_once_the_daemon_has_ended_too(self):
        done = self.as_user(public(PROFGEN), "watch", *EAGER, "--", "sh", "-c",
                            f"{release(FIRST)} daemon serve:0.4; exit 3", status=3)
        self.assertRegex(done.stderr, r"stored [1-9]\d* samples")
        self.assertNotEqual(self.intervals(FIRST), [])

    def test_the_store_gives_a_profile_of_what_ran(self):
        program = release(FIRST, "-g")
        self.as_user(public(PROFGEN), "watch", *EAGER, "--keep=0.5", "--max-size=1.5MiB", "--", program, "serve:0.4")
        text = run(PROFGEN, "--store=store", f"--binary={program}", "--format=text", "-o", "-", cwd=self.folder).stdout
        self.assertRegex(text, r"\Aserve:[1-9]")
        self.assertNotRegex(text, r"warm_up:[1-9]")

    def test_with_and_without_perf_events_the_command_gets_signals_and_outlives_a_kill(self):
        for build_id, before in (FIRST, ()), (SECOND, forbidding("perf_event_open")):
            watcher = self.watch("--", "sh", "-c", "trap 'echo reloaded' HUP; echo ready; until read line; do :; done; "
                                 f"{release(build_id)} until_input; echo status $?",
                                 before=("env", "--default-signal=HUP", *before))  # nohup would have it ignored
            self.assertEqual(watcher.stdout.readline(), "ready\n")
            watcher.send_signal(signal.SIGHUP)
            self.assertEqual(watcher.stdout.readline(), "reloaded\n")
            watcher.stdin.write("\n")
            watcher.stdin.flush()
            self.wait_for_build(build_id)
            watcher.kill()
            watcher.wait()
            watcher.stdin.close()
            self.assertEqual(watcher.stdout.read(), "status 0\n")
            self.assertEqual("agent" in self.log.read_text(), bool(before))

    def test_a_process_that_the_agent_cannot_reach_is_named_while_it_runs(self):
        watcher = self.watch("--", "sh", "-c", f"{release(FIRST, '-static')} until_input; true",
                             before=forbidding("perf_event_open"))
        self.wait_for_words("went unsampled")
        self.end_service(watcher)

    def test_what_is_refused_before_anything_runs(self):
        for words, message in [
                ("--name=x", "--store must name"), ("--store=s", "give either a command"),
                ("--store=s --name=x true", "give either a command"), ("--store=s --name=a/", "not the name"),
                ("--store=s --unit=a/b", "not the name"), ("--store=s --every=0 true", "--every needs"),
                ("--store=s --overhead=0 true", "--overhead needs"), ("--store=s --keep=-1 true", "--keep"),
                *((f"--store=s --max-size={size} true", "--max-size needs") for size in ("G", "1X", "-1G", "500")),
                ("--store=/dev/null/s touch ran", "/dev/null"), ("--store=s no-such-command", "not found")]:
            self.assertIn(message, self.as_user(public(PROFGEN), "watch", *words.split(), status=1).stderr)
        self.assertFalse((self.folder / "ran").exists())
        done = self.as_user(*forbidding("perf_event_open"), public(PROFGEN), "watch", "--store=s",
                            f"--name={self.name}", status=1)
        self.assertIn("profgen watch -- COMMAND", done.stderr)

    def test_damaged_descriptions_of_a_process(self):
        self.replay("watch_fuzz", [release(FIRST).read_bytes()[:1024], b"1:cpu:/web\n0::/a.slice/web.service\n",
                                   b"30 25 0:26 / /cg rw - cgroup cgroup rw,cpu\n",
                                   b"1000-2000 r--p 0 8:1 7 /a\n2000-3000 r-xp 1000 8:1 7 /a\n"], 40)


class AsRoot(WatchCase):
    def setUp(self):
        super().setUp()
        if os.geteuid() != 0:
            skip("needs root")

    def cgroup(self, path):
        """Makes one below the root of cgroup v2, and removes it once the test's processes have ended."""
        mounts = re.findall(r"(?m)^\S+ (\S+) cgroup2 rw", Path("/proc/mounts").read_text())
        if not mounts:
            skip("needs a writable cgroup v2")
        directory = Path(mounts[0], path)
        directory.mkdir()
        self.addCleanup(directory.rmdir)
        return directory

    def move(self, process, cgroup):
        (cgroup / "cgroup.procs").write_text(str(process.pid))

    def test_a_unit_and_a_cgroup_select_a_process_only_while_it_is_there(self):
        outside = self.cgroup(f"{self.name}.slice")
        inside = self.cgroup(f"{self.name}.slice/{self.name}.service")
        for selector in f"--unit={self.name}", f"--cgroup={inside}":
            shutil.rmtree(self.folder / "store", ignore_errors=True)
            leaving = self.start("sh", "-c", f"{release(FIRST)} until_input; read line; "
                                 f"exec {release(THIRD)} handle:10 until_input")
            child = Path(f"/proc/{leaving.pid}/task/{leaving.pid}/children")
            wait_for(child.read_text)
            self.move(leaving, inside)
            (inside / "cgroup.procs").write_text(child.read_text())
            watcher = self.watch(selector)
            self.wait_for_build(FIRST)
            self.move(leaving, outside)
            leaving.stdin.write("\n")
            leaving.stdin.flush()
            self.assertEqual(leaving.stdout.readline(), "ready\n")
            coming = self.start(release(SECOND), "until_input")
            self.move(coming, inside)
            self.wait_for_build(SECOND)
            self.end(watcher)
            self.end_service(leaving)
            self.end_service(coming)
            self.assertEqual(self.intervals(THIRD), [])

    def test_the_units_capability_is_enough_and_is_needed(self):
        unit = (ROOT / "packaging/profgen-watch@.service").read_text()
        capability, = re.findall(r"(?m)^AmbientCapabilities=CAP_(\w+)$", unit)
        program = self.install(FIRST)
        shutil.chown(program, "nobody")
        program.chmod(0o700)
        self.start(program, "until_input")
        for granted in "-all", f"-all,+{capability.lower()}":
            with self.log.open("w") as log, subprocess.Popen(
                    ["setpriv", "--reuid=61234", "--regid=61234", "--clear-groups", "--no-new-privs",
                     *(f"--{kind}={granted}" for kind in ("inh-caps", "ambient-caps", "bounding-set")),
                     public(PROFGEN), "watch", *EAGER, f"--name={self.name}"], cwd=self.folder, stderr=log) as watcher:
                try:
                    if granted == "-all":
                        self.wait_for_words("or with CAP_SYS_PTRACE")
                        self.assertEqual(self.intervals(FIRST), [])
                    else:
                        self.wait_for_build(FIRST)
                finally:
                    self.end(watcher)
