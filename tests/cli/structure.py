"""The rules for the shape of the source tree. Each function returns what breaks its rule, as sentences."""
import collections
import graphlib
import json
import re
import subprocess
from pathlib import Path

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')""", re.S)
DEFINITIONS = re.compile(r"""
    \b(?:struct|union|enum)\s+(?:__attribute__\(\(\w+\)\)\s+)?(\w+)\s*\{  # a tag
  | ^typedef\s(?:[^;{]|\{[^}]*\})*?(\w+)\s*(?:\[[^]]*\])?;                # a typedef of an object type
  | ^typedef\s[^;{(]*?(?:\(\*)?(\w+)\)?\([^;]*\);                         # or of a function type
  | ^\#\s*define\s+(\w+)                                                  # a macro
""", re.M | re.X)

# The words that give away knowledge of an architecture, by the name that the file's path must then have.
ARCHITECTURE_WORDS = {
    "x86_64": r"(?i:x86|amd64)|\b(?:orig_rax|r[abcd]x|r[sb]p|rip|eflags|REG_R[A-Z]P|\w*cpuid\w*|\w+intrin\.h)\b"
              r"|\b_mm\d*_|\bZydis",
    "aarch64": r"(?i:aarch64|arm64)|\barm_neon\.h",
}
LIST_OF_ARCHITECTURES = "src/arch/list.c"


def sources(root):
    """The text of the product's C files without their comments, by path."""
    paths = sorted(path for top in ("include", "src", "tools") for path in (root / top).rglob("*.[ch]"))
    return {str(path.relative_to(root)): COMMENT_OR_LITERAL.sub(lambda found: found[1] or " ", path.read_text())
            for path in paths}


def include_edges(root):
    """The pairs of a file and a file that it includes."""
    for path, text in sources(root).items():
        for name in re.findall(r'(?m)^#\s*include ["<]([^">]+)', text):
            places = (root / path).parent / name, root / "src" / name, root / "include" / name
            if found := next((place for place in places if place.exists()), None):
                yield path, str(found.resolve().relative_to(root))


def link_edges(root, build):
    """The pairs of a file and a file that defines a function or variable that it uses."""
    known = sources(root)
    files = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        path = Path(command["directory"], command["file"]).resolve()
        if path.is_relative_to(root) and str(path.relative_to(root)) in known:
            files[command["output"]] = str(path.relative_to(root))
    listing = subprocess.run(["nm", "-APg", *files], cwd=build, check=True, text=True, stdout=subprocess.PIPE).stdout
    symbols = [(files[output], name, kind) for output, name, kind in re.findall(r"(?m)^(\S+): (\S+) (\w)", listing)]
    homes = {name: path for path, name, kind in symbols if kind in "BDRT"}
    return {(path, homes[name]) for path, name, kind in symbols if kind == "U" and name in homes}


def folder_of(path):
    top, second, *_ = path.split("/")
    return {"src": second, "include": "library"}.get(top, top)


def allowed_uses(root):
    """The table of folders in ARCHITECTURE.md: the folders that each may use, in the table's order."""
    rows = re.findall(r"(?m)^\| `(?:src/)?(\w+)`[^|]*\|[^|]*\|([^|]*)\|$", table_of_folders(root))
    return {folder: set(re.findall(r"\w+", uses)) for folder, uses in rows}


def table_of_folders(root):
    return re.search(r"(?ms)^\| Directory \|.*?\|\n(?!\|)", (root / "ARCHITECTURE.md").read_text())[0]


def layer_faults(root, edges):
    allowed = allowed_uses(root)
    unbound = {folder for folder, uses in allowed.items() if uses == {"any"}}
    allowed |= dict.fromkeys(unbound, set())
    folders = {folder_of(path) for path in sources(root)}
    faults = [f"the table lacks the folder {name}" for name in folders - set(allowed)]
    faults += [f"the table has the folder {name}, which does not exist" for name in set(allowed) - folders]
    for index, (folder, uses) in enumerate(allowed.items()):
        above = set(list(allowed)[:index])
        faults += [f"the table lets {folder} use {name}, which is not above it" for name in uses - above]
    used = collections.defaultdict(set)
    for user, target in edges:
        folder, other = folder_of(user), folder_of(target)
        used[folder].add(other)
        if folder not in unbound and other not in {"base", folder, *allowed.get(folder, [other])}:
            faults.append(f"{user} uses {target}, but the table does not let {folder} use {other}")
    for folder, uses in allowed.items():
        faults += [f"the table lets {folder} use {name}, but it does not" for name in uses - used[folder]]
    return sorted(faults)


def circles(edges):
    """A header and the C file of the same name count as one."""
    graph = collections.defaultdict(set)
    for user, target in sorted(edges):
        if user[:-2] != target[:-2]:
            graph[user[:-2]].add(target[:-2])
    found = []
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return found
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            found.append(" uses ".join(circle))
            graph[circle[0]].remove(circle[1])


def repeated_names(root):
    """Covers the types and macros that are private to a file too, since a debugger and a search find them all.
    The back ends of different hosts are never built together, so a file of one may repeat its counterpart's names."""
    homes = collections.defaultdict(set)
    for path, text in sources(root).items():
        constants = [name for body in re.findall(r"\benum\s+(?:\w+\s*)?\{([^}]*)\}", text)
                     for name in re.findall(r"(?:^|,)\s*(PG_\w+)", body)]
        for name in constants + ["".join(groups) for groups in DEFINITIONS.findall(text)]:
            homes[name].add(re.sub(f"/({'|'.join(ARCHITECTURE_WORDS)})/", "/HOST/", path)
                            if path.startswith("src/record/") else path)
    return [f"{name} is defined in {' and '.join(sorted(paths))}" for name, paths in sorted(homes.items())
            if len(paths) > 1]


def misplaced_architectures(root):
    faults = []
    for path, text in sources(root).items():
        text = re.sub(r'OPTION_REFUSED\("[^"]*"', "", text)  # refusing an option of LLVM's needs only its name
        for name, words in ARCHITECTURE_WORDS.items():
            if name not in path and path != LIST_OF_ARCHITECTURES and (found := re.search(words, text)):
                faults.append(f'{path} says "{found[0]}", but has no {name} in its path')
    return faults


def misplaced_unit_tests(root):
    tests = root / "tests/unit"
    folders = {path: path.parent.relative_to(tests) for path in sorted(tests.rglob("*.c"))}
    faults = [f"{path.relative_to(root)} is not in a folder that src has" for path, folder in folders.items()
              if not folder.parts or not (root / "src" / folder).is_dir()]
    faults += [f"{path.relative_to(root)} would not be run, as its name lacks _test" for path in folders
               if not path.name.endswith("_test.c")]
    return faults
