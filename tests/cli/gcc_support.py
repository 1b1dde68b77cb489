"""The releases of GCC that the tests use, and the reading of their dumps."""
import os
import re

from support import skip


def gcc(release, driver="gcc"):
    """The path of gcc or g++. Debian has release 12. scripts/install-gcc installs the others."""
    if release == 12:
        return f"{driver}-12"
    path = os.environ.get(f"GCC{release}")
    if not path:
        skip(f"needs gcc {release}: set GCC{release} to its path, as scripts/install-gcc does")
    return driver.join(path.rsplit("gcc", 1))


def block_counts(dump, function):
    """The counts of a function's basic blocks, from a dump of the afdo pass."""
    body = re.search(rf"^\w[^\n]* {re.escape(function)} \([^\n]*\n{{\n.*?^}}", dump, re.M | re.S)[0]
    return [int(count) for count in re.findall(r"<bb \d+> \[count: (\d+)\]", body)]
