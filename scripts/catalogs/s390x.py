"""The s390x counters, from libpfm4.

It does not know the z17 yet, so events/s390x/s390x_z17.events is kept without this script.
"""

import re
from collections.abc import Iterable

from debian import libpfm4
from table import Row, Table

MANUAL = "IBM's The CPU-Measurement Facility Extended Counters Definition (SA23-2261)"
GENERIC_MANUAL = "IBM's The Load-Program-Parameter and the CPU-Measurement Facilities (SA23-2260)"
EXTENDED = range(128, 288)
PLACES = range(32)

# libpfm4's name, the title, the machine type, and a typical machine's cfvn and csvn.
MODELS = [
    ("z10", "z10", 0x2097, 1, 1),
    ("z196", "z196 and z114", 0x2817, 1, 2),
    ("zec12", "zEC12 and zBC12", 0x2827, 1, 3),
    ("z13", "z13 and z13s", 0x2964, 1, 4),
    ("z14", "z14", 0x3906, 3, 5),
    ("z15", "z15", 0x8561, 3, 6),
    ("z16", "z16", 0x3931, 3, 7),
]
GENERIC_VERSIONS = [(1, 1), (3, 5), (3, 6)]


def tables() -> Iterable[Table]:
    package = libpfm4()
    source = (package.path / "lib/events/s390x_cpumf_events.h").read_text()
    arrays = {
        name: [
            Row(event, int(number))
            for number, event in re.findall(r'\.ctrnum = (\d+),.*?\.name = "(\w+)"', body, re.DOTALL)
        ]
        for name, body in re.findall(r"cpumcf_(\w+)_counters\[\] = \{(.*?)\n\};", source, re.DOTALL)
    }

    def catalog(name: str, title: str, manual: str, rows: list[Row], *identity: int) -> Table:
        return Table(
            f"s390x_{name}",
            [package.origin],
            rows,
            family="S390x",
            title=title,
            manual=manual,
            identity=_identity(*identity),
            counters=PLACES,
            width=64,
            include=["common"],
        )

    common = {row.config: row for rows in arrays.values() for row in rows if row.config not in EXTENDED}
    yield Table("common", [package.origin], [common[number] for number in sorted(common)])
    for name, title, *identity in MODELS:
        extended = [row for row in arrays[name] if row.config in EXTENDED]
        yield catalog(name, f"IBM {title}", MANUAL, extended, *identity)
    for cfvn, csvn in GENERIC_VERSIONS:
        title = "IBM Z of an unknown type, without its extended counters"
        yield catalog(f"generic_cfvn{cfvn}_csvn{csvn}", title, GENERIC_MANUAL, [], 0, cfvn, csvn)


def _identity(machine_type: int, cfvn: int, csvn: int) -> list[int]:
    """The first words of an `Identity`, with every set and both sampling modes authorised."""
    return [machine_type, cfvn << 16 | csvn, 0x2F, 0b111]
