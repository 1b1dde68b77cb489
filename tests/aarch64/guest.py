"""Boots Debian's arm64 kernel under qemu-system, runs shell commands in it, and brings back what they wrote.

The guest has no disk and no network card. Its files come in the initial RAM disk, and go back over the console."""
import base64
import io
import os
import shutil
import tarfile
from pathlib import Path

from support import run, scratch

MARK = "--- results ---"
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc && mount -t sysfs sysfs /sys && mount -t devtmpfs devtmpfs /dev
ip link set lo up
echo 2 >/proc/sys/kernel/perf_event_paranoid
export PATH=/bin:/programs
for job in /jobs/*; do
    cd "$job" && chmod 777 . && su nobody -c "PATH=$PATH timeout 60 sh ./command" >stdout 2>stderr </dev/null
    echo $? >status
done
echo '{MARK}' && tar -C /jobs -c . | gzip -1 | base64 && echo '{MARK}'
poweroff -f
"""

# The guest's clock counts its instructions, one each nanosecond. So it runs as a slow processor that nothing disturbs,
# however busy the host is, and the sampler's timing means what it does on hardware.
MACHINE = ["-M", "virt", "-cpu", "max,pauth-impdef=on,sve256=on", "-m", "1024", "-icount", "shift=0,sleep=off",
           "-nographic", "-nic", "none", "-no-reboot"]


def copy_libraries(root, disk, programs):
    """Copies what the programs load, and what that loads in turn."""
    (disk / "lib").mkdir()
    waiting = list(programs)
    shutil.copy(root / "lib/ld-linux-aarch64.so.1", disk / "lib")
    while waiting:
        for line in run("readelf", "-dW", waiting.pop()).stdout.splitlines():
            name = line.partition("Shared library: [")[2].rstrip("]")
            if name and not (disk / "lib" / name).exists():
                waiting.append(shutil.copy(next(root.glob(f"**/lib/aarch64-linux-gnu/{name}")), disk / "lib"))


def boot(programs, jobs, processors=1):
    """`programs` maps names in the guest's PATH to files, and `jobs` maps names to commands. An ordinary user runs each
    job in a directory with the job's name, which also gets the files stdout, stderr and status. Returns the parent
    of those directories."""
    root, work = Path(os.environ["PROFGEN_AARCH64_ROOT"]), scratch()
    disk = work / "disk"
    for name in "bin", "dev", "etc", "proc", "programs", "sys", "tmp", *(f"jobs/{job}" for job in jobs):
        (disk / name).mkdir(parents=True)
    (disk / "tmp").chmod(0o1777)
    shutil.copy(root / "bin/busybox", disk / "bin")
    for name, program in programs.items():
        shutil.copy(program, disk / "programs" / name)
    copy_libraries(root, disk, programs.values())
    for job, command in jobs.items():
        (disk / "jobs" / job / "command").write_text(command)
    (disk / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
    (disk / "init").write_text(INIT)
    (disk / "init").chmod(0o755)
    names = "\n".join(str(path.relative_to(disk)) for path in sorted(disk.rglob("*")))
    run("cpio", "-o", "-H", "newc", "-R", "0:0", "-O", work / "initrd", input=names, cwd=disk)

    console = run("qemu-system-aarch64", *MACHINE, "-smp", processors, "-kernel", next(root.glob("boot/vmlinuz-*")),
                  "-initrd", work / "initrd", "-append", "console=ttyAMA0 quiet loglevel=1 panic=-1 cryptomgr.notests",
                  input="", timeout=1500).stdout
    if console.count(MARK) != 2:
        raise AssertionError(f"the guest did not finish:\n{console[-3000:]}")
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(console.split(MARK)[1]))) as results:
        results.extractall(work / "results")
    return work / "results"
