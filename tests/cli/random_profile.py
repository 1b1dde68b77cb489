"""Seeded sample profiles as text. One `program` seed fixes the functions, and a `run` seed what was sampled of them."""
import random
import zlib

AWKWARD_NAMES = ["main", "f.__uniq.12", "f.llvm.7", "ns::g<char *, 2>", "operator()", "caf\u00e9"]


class Generator:
    def __init__(self, program, run, *, probes, contexts, size, preinlined):
        self.shape, self.counts = random.Random(program), random.Random(f"{program} {run}")
        self.probes, self.contexts, self.preinlined = probes, contexts, preinlined
        self.names = [f"_ZN3app{len(str(n)) + 8}function{n}Ev" for n in range(size)]
        self.names += [name for name in AWKWARD_NAMES if not (contexts and ":" in name)]  # LLVM splits frames there

    def location(self):
        discriminator = 0 if self.probes else self.shape.choice([0, 0, 0, 1, 2, 70000])
        return f"{self.shape.choice([*range(40), 65535])}.{discriminator}".removesuffix(".0")

    def count(self):
        return self.counts.choice([0, 1, 5, int(self.counts.paretovariate(0.5)) % 10**9])

    def sometimes(self, lines):
        return lines if self.counts.random() < 0.8 else []

    def body(self, name, indent, calls):
        """`calls` maps some locations to their targets."""
        for _ in range(self.shape.randrange(20)):
            calls.setdefault(self.location(), self.shape.sample(self.names, self.shape.choice([0, 0, 0, 0, 1, 3])))
        lines = []
        for location, targets in calls.items():
            counted = "".join(f" {target}:{self.count()}" for target in targets)
            lines += self.sometimes([f"{indent}{location}: {self.count()}{counted}"])
        if not self.contexts:
            for location, callee in self.callees(len(indent)):
                inlinee = self.body(callee, indent + " ", {})
                lines += self.sometimes([f"{indent}{location}: {callee}:{self.count()}", *inlinee])
        if self.probes:
            lines.append(f"{indent}!CFGChecksum: {zlib.crc32(name.encode()) << 20}")
        if self.preinlined and (self.contexts or len(indent) > 1):
            lines.append(f"{indent}!Attributes: {self.shape.choice([2, 3])}")
        return lines

    def callees(self, depth):
        count = self.shape.choice([0, 0, 1, 3]) if depth < 5 else 0
        return list(dict.fromkeys((self.location(), self.shape.choice(self.names)) for _ in range(count)))

    def function(self, callers, name):
        callees = self.callees(callers.count("@")) if self.contexts else []
        header = f"[{callers}{name}]" if self.contexts else name
        body = self.body(name, " ", {location: [callee] for location, callee in callees})
        lines = self.sometimes([f"{header}:{self.count()}:{self.count()}", *body])
        for location, callee in callees:
            lines += self.function(f"{callers}{name}:{location} @ ", callee)
        return lines


def random_profile(program, run=0, *, probes=False, contexts=False, preinlined=False, size=12):
    generator = Generator(program, run, probes=probes, contexts=contexts, size=size, preinlined=preinlined)
    return "".join(f"{line}\n" for name in generator.names for line in generator.function("", name))


KINDS = [{}, {"probes": True}, {"contexts": True}, {"probes": True, "preinlined": True},
         {"contexts": True, "probes": True, "preinlined": True}]
