"""The fleet driver gives the bytes of one process that reads every recording."""
import contextlib
import ipaddress
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from conversion import by_lines, by_probes
from stores import DAY, NOON, StoreCase, deploy, recording, release
from support import PROFGEN, ROOT, profgen, run, simulate, skip

SUITE = "fleet"
FLEET = ROOT / "tools/profgen-fleet"


def listening_addresses(session):
    """The local address of each TCP socket on which a process of the session listens."""
    descriptors = set()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended
            for descriptor in (process / "fd").iterdir() if os.getsid(int(process.name)) == session else []:
                with contextlib.suppress(OSError):
                    descriptors.add(os.readlink(descriptor))
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    listening = "0A"
    hosts = [row[1].split(":")[0] for row in rows if row[3] == listening and f"socket:[{row[9]}]" in descriptors]
    return [str(ipaddress.ip_address(bytes.fromhex(host)[::-1])) if len(host) == 8 else host for host in hosts]


class Fleet(StoreCase):
    def setUp(self):
        super().setUp()
        if run(sys.executable, "-c", "import distributed", status=None).returncode:
            skip("needs python3-distributed")

    def prepare(self, make):
        self.binary = make()[0]
        self.recordings = [simulate(self.binary, f"period=1009,stacks=1,seed={n}") / "perf.data" for n in range(6)]
        self.words = [FLEET, f"--binary={self.binary}", "-o", self.folder / "fleet.prof", *self.recordings]
        return profgen(f"--binary={self.binary}", *(f"--perfdata={path}" for path in self.recordings), "-o", "-",
                       text=False).stdout

    def start(self, *words):
        process = subprocess.Popen([sys.executable, "-m", *words, "--no-dashboard", "--host=127.0.0.1"],
                                   cwd=self.folder, stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not (found := condition()):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)
        return found

    def test_bad_recordings_do_not_lose_the_rest(self):
        want = self.prepare(by_probes)
        bad = [self.write("junk", b"\0\1\2"), by_probes()[1]]
        said = run(*self.words, *bad, f"--profgen={PROFGEN}", "--workers=2", status=3).stderr
        self.assertEqual((self.folder / "fleet.prof").read_bytes(), want)
        self.assertEqual(re.findall(r"left out (\S+):", said), list(map(str, bad)))
        self.assertIn("from 6 of 8 recordings", said)

    def test_stores_give_the_bytes_of_one_machine(self):
        """The old release ran stripped and is gone, and the stores have a damaged file."""
        old, other = deploy(release(1), self.folder / "bin/app"), self.folder / "other"
        for host in range(6):
            self.add((NOON + host * DAY, old), (NOON + 9 * DAY, recording(release(2), host % 2 + 1)),
                     host=f"web{host}", store=other if host % 2 else self.store)
        (self.folder / "bin/app").unlink()
        damaged = self.own_files(release(2))[0]
        damaged.write_bytes(b"")
        options = [f"--binary={release(2)}", self.keep_debug_file(release(1)), "--half-life=3", "--since=2024-10-05"]
        want = profgen(f"--store={self.store}", f"--store={other}", *options, "-o", "-", text=False)
        self.assertEqual(want.stderr.count(b"of its counts fit"), 2)
        said = run(FLEET, f"--store={self.store}", other, *options, "-o", self.folder / "fleet.prof",
                   f"--profgen={PROFGEN}", "--workers=2", status=3).stderr
        self.assertEqual((self.folder / "fleet.prof").read_bytes(), want.stdout)
        self.assertEqual(said.count(f"{damaged} is damaged"), 1)

    def test_the_local_cluster_listens_only_on_loopback(self):
        self.prepare(by_lines)
        wrapper = self.write("wrapper", f"""#!/bin/sh
cd {self.folder}
touch started
while [ -e started ] && [ ! -e listed ]; do sleep 0.1; done
exec {PROFGEN} "$@"
""")
        wrapper.chmod(0o755)
        with subprocess.Popen([*self.words, f"--profgen={wrapper}", "--workers=2"], stderr=subprocess.PIPE,
                              start_new_session=True) as fleet:
            try:
                self.wait_for((self.folder / "started").exists)
                addresses = listening_addresses(fleet.pid)
            finally:
                self.write("listed", "")
            said = fleet.communicate(timeout=120)[1].decode()
        self.assertRegex(said, r"\A(profgen.*\n| .*\n)*profgen-fleet: wrote .* from 6 of 6 recordings\n\Z")
        self.assertGreaterEqual(len(addresses), 3)
        self.assertEqual(set(addresses), {"127.0.0.1"})

    def test_a_worker_is_killed(self):
        want = self.prepare(by_lines)
        address = f"--scheduler-file={self.folder}/scheduler.json"
        self.start("distributed.cli.dask_scheduler", "--port=0", "--dashboard-address=127.0.0.1:0", address)
        workers = [self.start("distributed.cli.dask_worker", "--no-nanny", "--nthreads=1", address) for _ in range(2)]
        file = self.folder / "scheduler.json"
        scheduler = self.wait_for(lambda: file.exists() and re.search(r"tcp://[\d.:]+", file.read_text()))[0]

        # The third task holds its worker until that is killed.
        wrapper = self.write("wrapper", f"""#!/bin/sh
cd {self.folder}
mkdir first || mkdir second || {{ mkdir third && echo $PPID $$ >held && exec sleep 120; }}
exec {PROFGEN} "$@"
""")
        wrapper.chmod(0o755)
        with subprocess.Popen([*self.words, f"--profgen={wrapper}", f"--scheduler={scheduler}"],
                              stderr=subprocess.PIPE) as fleet:
            held = self.folder / "held"
            worker, task = map(int, self.wait_for(lambda: held.exists() and held.read_text().split()))
            self.assertIn(worker, [process.pid for process in workers])
            os.kill(worker, signal.SIGKILL)
            os.kill(task, signal.SIGKILL)
            self.assertIn(b"from 6 of 6 recordings", fleet.communicate(timeout=120)[1])
        self.assertEqual((fleet.returncode, (self.folder / "fleet.prof").read_bytes()), (0, want))
