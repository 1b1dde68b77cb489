"""`profgen optimize --serve`: when the load starts, and which processes are stopped."""
import json
import os
import signal
import socket
import sys
from pathlib import Path

from projects import QUICK, ProjectCase
from support import PROFGEN, need, run

SUITE = "live"
BUILD = "make -B libwords.so && clang-22 -O2 server.c -L. -lwords -Wl,-rpath,'$ORIGIN' -o server"
LOAD = "./server load socket"
# Ends the run in its second step, once the load has shown whether the server was ready.
PROBE = f"{LOAD} && exit 42"
DATAGRAMS = """import os, socket, sys, time
own = socket.socket(type=socket.SOCK_DGRAM)
own.bind(("127.0.0.1", int(sys.argv[1])))
own.set_inheritable(True)
time.sleep(0.3)
os.execvp(sys.argv[2], sys.argv[2:])
"""


class Servers(ProjectCase):
    def is_running(self, pid_file):
        status = Path(f"/proc/{int((self.folder / pid_file).read_text())}/status")
        return status.exists() and "\nState:\tZ" not in status.read_text()

    def refusal(self, server, load, *options):
        return self.attempt(BUILD, load, f"--serve={server}", *options, status=1).stderr

    def test_only_the_servers_processes_are_stopped(self):
        """One bystander is profgen's child, and one is the orphan of such a child. The build leaves a third."""
        script = ("sleep 100 >/dev/null 2>&1 & echo $! >child; (until test -S socket; do sleep 0.02; done; "
                  "sleep 100 & echo $! >orphan) >/dev/null 2>&1 & exec \"$@\"")
        build = f"{BUILD} && (test -f daemon || {{ setsid sleep 100 & echo $! >daemon; }})"
        run("sh", "-c", script, "sh", PROFGEN, "optimize", f"--build={build}", f"--run={LOAD}", *QUICK,
            "--serve=setsid sleep 100 & echo $! >helper; ./server daemon socket", cwd=self.folder)
        running = [name for name in ("child", "orphan", "daemon", "helper") if self.is_running(name)]
        for name in running:
            os.kill(int((self.folder / name).read_text()), signal.SIGKILL)
        self.assertEqual(running, ["child", "orphan", "daemon"])

    def test_a_udp_socket_counts_only_if_its_port_was_chosen(self):
        self.write("udp.py", DATAGRAMS)
        self.assertIn("status 42", self.refusal(f"{sys.executable} udp.py 0 ./server serve socket", PROBE))
        with socket.socket(type=socket.SOCK_DGRAM) as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        said = self.refusal(f"{sys.executable} udp.py {port} sleep 100", "exit 42")
        self.assertIn("status 42", said)
        self.assertNotIn("not seen to listen", said)

    def test_a_wait_that_runs_out_is_reported_once(self):
        said = self.refusal("sleep 100", "! test -f second && touch second", "--serve-wait=0.05")
        self.assertEqual(said.count("warning: the server was not seen to listen within 0.05 s"), 1)

    def test_a_load_is_not_waited_for_after_its_daemon_has_crashed(self):
        said = self.refusal("sh -c 'echo $$ >pid; exec ./server serve socket' &", "kill -9 $(cat pid); sleep 1000")
        self.assertIn("the server was ended by signal 9", said)

    def test_a_server_that_ignores_sigterm_is_killed(self):
        self.assertIn("status 42", self.refusal("trap '' TERM; echo $$ >pid; exec ./server serve socket", PROBE))
        self.assertFalse(self.is_running("pid"))

    def test_cpu_time_is_the_servers_and_the_preparation_comes_first(self):
        result = self.optimize(BUILD, LOAD, "--serve=./server serve socket", "--metric=cpu", "--prepare=rm -f socket",
                               f"--test={LOAD}; {LOAD}; {LOAD}")
        self.assertEqual(result["metric"], "cpu")
        alone = json.loads(run(PROFGEN, "compare", "--metric=cpu", "--before=./app 300", "--after=true", "--json",
                               "--budget=0.001", "--prepare=make app", cwd=self.folder).stdout)
        self.assertGreater(result["after_seconds"], alone["before_seconds"])


class Workloads(ProjectCase):
    def test_work_in_the_background_is_recorded_and_counted(self):
        need("valgrind")
        result = self.optimize("make -B", "./app 100 &", "--test=./app 20 &", "--metric=instructions")
        self.assertGreater(result["samples"], 100)
        self.assertGreater(result["before_instructions"], 20 * 10**6)
