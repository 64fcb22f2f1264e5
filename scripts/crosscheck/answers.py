"""Prints how the installed libpfm4 encodes every x86 event, for the test that compares with it.

Each line has a PMU, a spec and the register values, with tabs between them.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise, product
from pathlib import Path

from libpfm import Libpfm

ROOT = Path(__file__).resolve().parents[2]
EXCEPTIONS = ROOT / "tests/crosscheck/exceptions.txt"
TABLES = (ROOT / "events/x86").glob("*.events")
# libpfm4 lacks the later cores, and has no PMU for the AMD families that have no catalog of their own.
PMUS = sorted(t.stem for t in TABLES if "@origin Debian's libpfm4" in t.read_text() and t.stem != "amd64")

# Each is tried on one event of each PMU. libpfm4 refuses those that the PMU lacks.
MODIFIERS = "u k u:k e e:c=1 i i:c=1 c=2 c=255 u:e:i:c=3 t h g u:k:h o cmpl thr=0 thr=15 u:e:cmpl:thr=7"
FILTERS = ["ldlat=3", "ldlat=300", "fe_thres=9"]
SAMPLE_STEP = 40

Row = tuple[str, str, str]


def specs(libpfm: Libpfm) -> Iterator[str]:
    """Every event alone, with each unit mask, with each two neighbours, and with all of them."""
    for event, masks in libpfm.events():
        yield event
        yield from (f"{event}:{mask}" for mask in masks)
        yield from (f"{event}:{first}:{second}" for first, second in pairwise(masks))
        # libpfm4 crashes on much longer lists.
        if 2 < len(masks) <= 16:
            yield ":".join([event, *masks])
        if event.startswith("OFFCORE_RESPONSE"):
            yield from (f"{event}:{masks[0]}:{mask}" for mask in masks[2:])
        for mask, value in product(masks, FILTERS):
            # libpfm4 drops a filter that the mask has no use for, where barebench refuses it.
            if libpfm.encode(f"{event}:{mask}:{value}") != libpfm.encode(f"{event}:{mask}"):
                yield f"{event}:{mask}:{value}"


def rows(pmu: str) -> tuple[list[Row], list[Row]]:
    """Those for the PMU's events, and those for its modifiers."""
    libpfm = Libpfm(pmu)

    def encoded(candidates: Iterator[str]) -> list[Row]:
        answers = ((spec, libpfm.encode(spec)) for spec in candidates)
        return [(pmu, spec, " ".join(map(hex, values))) for spec, values in answers if values]

    plain = encoded(specs(libpfm))
    base = next(spec for _, spec, _ in plain if libpfm.encode(f"{spec}:i") or libpfm.encode(f"{spec}:cmpl"))
    return plain, encoded(f"{base}:{modifier}" for modifier in MODIFIERS.split())


def main() -> None:
    parser = argparse.ArgumentParser(prog="crosscheck", description=__doc__)
    parser.add_argument("--sample", action="store_true", help="only what `./make test` compares")
    sample = parser.parse_args().sample
    lines = EXCEPTIONS.read_text().splitlines()
    excepted = {line.split()[1] for line in lines if line and not line.startswith("#")}
    # libpfm4 chooses its PMU once in a process.
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        for plain, modified in pool.map(rows, PMUS):
            if sample:
                plain = [r for n, r in enumerate(plain) if n % SAMPLE_STEP == 0 or r[1] in excepted]
            for row in plain + modified:
                print(*row, sep="\t")


if __name__ == "__main__":
    main()
