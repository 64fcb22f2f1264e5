"""Regenerates the tables under events/ from Debian's packages.

The module of each folder there has a function `tables() -> Iterable[Table]`.
"""

import argparse
from importlib import import_module

from debian import ROOT

FOLDERS = ["arm", "s390x", "x86"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="catalogs", description=__doc__)
    parser.add_argument("folders", nargs="*", default=FOLDERS, help=f"any of {', '.join(FOLDERS)}")
    for folder in parser.parse_args().folders:
        if folder not in FOLDERS:
            parser.error(f"no folder {folder}: choose from {', '.join(FOLDERS)}")
        for table in import_module(folder).tables():
            path = ROOT / "events" / folder / f"{table.name}.events"
            path.parent.mkdir(exist_ok=True)
            path.write_text(table.text())
            print(f"{path.relative_to(ROOT)}: {len(table.events)} events")


main()
