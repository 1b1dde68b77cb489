"""The generated inputs of the PGO benchmark. The one to train on and the one to time differ in shape."""
import json
import random
import re
from pathlib import Path


def orders(count: int) -> list[dict]:
    draw = random.Random(1)
    return [{"id": draw.randrange(10**6), "paid": draw.random() < 0.8, "note": draw.choice([None, "leave at\tdoor"]),
             "customer": {"name": f"customer {draw.randrange(300)}", "region": draw.randrange(12)},
             "items": [{"sku": f"sku-{draw.randrange(5000)}", "price": draw.randrange(10**4) / 100,
                        "count": draw.randrange(1, 5)} for _ in range(draw.randrange(5))]} for _ in range(count)]


def log_lines(count: int) -> list[dict]:
    draw = random.Random(2)
    return [{"time": 1700000000 + 7 * line, "status": draw.choice([200, 200, 200, 304, 404, 500]),
             "path": f"/{draw.choice(['api', 'static', 'café'])}/{draw.randrange(200)}", "bytes": draw.randrange(10**5),
             "user": {"agent": f"client/{draw.randrange(9)}.0 (X11; Linux)", "known": draw.random() < 0.3},
             "seconds": round(draw.expovariate(20), 4),
             "hops": [f"10.0.{draw.randrange(4)}.{draw.randrange(256)}" for _ in range(draw.randrange(1, 4))]}
            for line in range(count)]


def documents(rows: list[dict], rows_each: int) -> str:
    """A JSON array on each line."""
    return "".join(json.dumps(rows[at:at + rows_each]) + "\n" for at in range(0, len(rows), rows_each))


def text_and_code(directory: str, pattern: str, binary: str, size: int) -> bytes:
    """Something to compress, from this machine's files: two thirds are text, and the rest is part of a binary."""
    text = b"".join(path.read_bytes() for path in sorted(Path(directory).glob(pattern)))[:size * 2 // 3]
    data = text + Path(binary).read_bytes()[-(size - len(text)):]
    if len(data) != size:
        raise RuntimeError(f"{directory}/{pattern} and {binary} hold fewer than {size} bytes")
    return data


def cache_requests(seed: int, count: int, keys: int, longest_value: int, weights: dict[str, int]) -> bytes:
    """Requests in memcached's text protocol. `weights` says how often each command occurs."""
    draw = random.Random(seed)
    lines = []
    for command in draw.choices(list(weights), list(weights.values()), k=count):
        key, *others = (f"key:{int(keys * draw.random() ** 2)}" for _ in range(draw.randrange(1, 12)))
        value = "7" * draw.randrange(1, longest_value)
        if command in ("set", "add", "replace", "append"):
            lines += [f"{command} {key} {seed} 0 {len(value)} noreply", value]
        else:
            rest = {"get": " ".join(others), "incr": "3 noreply", "delete": "noreply", "touch": "0 noreply"}[command]
            lines.append(f"{command} {key} {rest}".strip())
    return "".join(f"{line}\r\n" for line in (*lines, "quit")).encode()


def corpus_sql(source: Path, rounds: int) -> str:
    """The statements that the corpus's sql.c runs."""
    def constant(name: str) -> str:
        return "".join(re.findall(r'"(.*)"', source.read_text().split(f"{name} =")[1].split("\n\n")[0]))
    return constant("schema") + rounds * constant("round_of_work")
