"""AMD's catalogs."""

from collections.abc import Iterable
from dataclasses import dataclass

from debian import Package
from table import Row, Table

from .source import Struct, arrays

BKDG = "AMD's BIOS and Kernel Developer's Guide for"
PPR = "AMD's Processor Programming Reference for"


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    manual: str
    header: str
    signature: int
    counters: int
    # The flags of events and masks that belong to other revisions of the family.
    others: frozenset[str] = frozenset()


K8_OTHERS = frozenset({"AMD64_FL_TILL_K8_REV_C", "AMD64_FL_TILL_K8_REV_E", "AMD64_NOT_SUPP"})
BARCELONA_OTHERS = frozenset({"AMD64_FL_FAM10H_REV_C", "AMD64_FL_FAM10H_REV_D", "AMD64_NOT_SUPP"})

MODELS = [
    Model("k8_revg", "K8, revision G", f"{BKDG} family 0Fh", "k8", 0x60FB1, 4, K8_OTHERS),
    Model("fam10h_barcelona", "family 10h", f"{BKDG} family 10h", "fam10h", 0x100F23, 4, BARCELONA_OTHERS),
    Model("fam15h_interlagos", "family 15h", f"{BKDG} family 15h", "fam15h", 0x600F12, 6),
    Model("fam17h_zen1", "Zen", f"{PPR} family 17h, model 01h", "fam17h_zen1", 0x800F12, 6),
    Model("fam17h_zen2", "Zen 2", f"{PPR} family 17h, model 31h", "fam17h_zen2", 0x830F10, 6),
    Model("fam19h_zen3", "Zen 3", f"{PPR} family 19h, model 01h", "fam19h_zen3", 0xA00F11, 6),
    Model("fam19h_zen4", "Zen 4", f"{PPR} family 19h, model 11h", "fam19h_zen4", 0xA10F11, 6),
]  # fmt: skip


def tables(libpfm4: Package) -> Iterable[Table]:
    catalogs = [_table(libpfm4, model) for model in MODELS]
    yield from catalogs
    yield _common(catalogs)


def _table(libpfm4: Package, model: Model) -> Table:
    source = arrays(libpfm4, f"amd64_events_{model.header}.h")
    entries = next(entries for name, entries in source.items() if name.endswith("_pe"))
    events: dict[str, Row] = {}
    for entry in entries:
        if entry.words("flags") & model.others:
            continue
        masks: dict[str, Row] = {}
        for mask in source.get(entry.text("umasks"), []):
            if not mask.words("uflags") & model.others:
                masks.setdefault(mask.text("uname"), _mask(mask))
        code = entry.number("code")
        row = Row(entry.text("name"), code >> 8 << 32 | code & 0xFF, masks=list(masks.values()))
        events.setdefault(row.name, row)
    return Table(
        f"amd64_{model.name}",
        [libpfm4.origin],
        list(events.values()),
        family="Amd",
        title=f"AMD {model.title}",
        manual=model.manual,
        identity=[model.signature],
        counters=range(model.counters),
        width=48,
    )


def _mask(mask: Struct) -> Row:
    flags = mask.words("uflags")
    return Row(
        mask.text("uname"),
        (mask.number("ucode") & 0xFF) << 8,
        group=mask.number("grpid"),
        default="AMD64_FL_DFL" in flags,
        combines="exclusive" if "AMD64_FL_NCOMBO" in flags else None,
    )


def _common(catalogs: list[Table]) -> Table:
    """For other families: the events that every family has under one name and number."""
    newest = catalogs[-1]
    events = [
        event
        for event in newest.events
        if not event.masks and all(event in catalog.events for catalog in catalogs)
    ]
    return Table(
        "amd64",
        newest.origins,
        events,
        family="Amd",
        title="AMD, any family",
        manual=f"{PPR} your CPU",
        identity=newest.identity,
        counters=newest.counters,
        width=48,
    )
