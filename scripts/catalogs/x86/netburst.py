"""The Pentium 4's catalogs. The numbers are laid out as in src/event/netburst/portable.rs."""

from collections.abc import Iterable

from debian import Package
from table import Row, Table

from .source import Struct, arrays

MASK, TAG, MEMORY, EXECUTED = 8, 24, 12, 16
# Masks that choose a tag or a metric are in a group of their own, which has no default.
TAGGING = 1

# The masks when none is given, where that is not all of them.
MEMORY_TYPES = "MEM_UC MEM_WC MEM_WT MEM_WP MEM_WB"
OWN_TRANSACTIONS = f"TYPE_BIT0 ALL_READ ALL_WRITE {MEMORY_TYPES} OWN PREFETCH"
LINE_READS = "REQ_LEN0 REQ_LEN1 REQ_CACHE_TYPE REQ_DEM_TYPE MEM_TYPE1 MEM_TYPE2"
DEFAULTS = {
    "IOQ_allocation": OWN_TRANSACTIONS,
    "IOQ_active_entries": OWN_TRANSACTIONS,
    "FSB_data_activity": "DRDY_DRV DRDY_OWN",
    "BSQ_allocation": LINE_READS,
    "BSQ_active_entries": LINE_READS,
    "WC_Buffer": "WCB_EVICTS",
    "front_end_event": "NBOGUS",
    "execution_event": "NBOGUS0",
    "replay_event": "NBOGUS",
    "instr_retired": "NBOGUSNTAG NBOGUSTAG",
    "uops_retired": "NBOGUS",
    "machine_clear": "CLEAR",
    "instr_completed": "NBOGUS",
}

# The spellings of Linux and cpustat, where they differ.
ALIASES = {
    "uops_type": "uop_type",
    "ITLB_reference:HIT_UC": "HIT_UK",
    "IOQ_allocation:TYPE_BIT0": "DEFAULT",
    "IOQ_active_entries:TYPE_BIT0": "DEFAULT",
    "WC_Buffer:WCB_FULL_EVICT": "WCB_FULL_EVICTS",
    "mispred_branch_retired:BOGUS": "NBOGUS",
}


def tables(libpfm4: Package) -> Iterable[Table]:
    entries = arrays(libpfm4, "intel_netburst_events.h")["netburst_events"]
    events = {entry.text("name"): _event(kind, entry) for kind, entry in enumerate(entries)}

    for mask in events["uops_type"].masks:
        extra = mask.config >> MASK << MEMORY
        events["front_end_event"].masks.append(Row(mask.name, 0, extra, group=TAGGING))
    first = events["SSE_input_assist"].config
    for event in events.values():
        if any(mask.name == "TAG0" for mask in event.masks):
            extra = 1 << EXECUTED + event.config - first
            metric = Row(event.name, 0, extra, group=TAGGING, combines="exclusive")
            events["execution_event"].masks.append(metric)

    late = events.pop("instr_completed")
    early = list(events.values())
    models: list[tuple[str, str, int, list[Row], list[str]]] = [
        ("netburst", "models 0 to 2", 0xF29, early, []),
        ("netburst_p", "models 3, 4 and 6", 0xF41, [late], ["netburst"]),
    ]
    for name, title, signature, rows, include in models:
        yield Table(
            name,
            [libpfm4.origin],
            rows,
            family="NetBurst",
            title=f"Intel Pentium 4, {title}",
            manual="Intel's Software Developer's Manual, volume 3B, on NetBurst",
            identity=[signature, 1],
            counters=range(18),
            width=40,
            include=include,
        )


def _event(kind: int, entry: Struct) -> Row:
    name = entry.text("name")
    masks = [_mask(name, mask) for mask in entry.nested["event_masks"].items]
    return Row(name, kind, aliases=ALIASES.get(name, "").split(), masks=masks)


def _mask(event: str, mask: Struct) -> Row:
    name, bit = mask.text("name"), mask.number("bit")
    if name in ("TAG0", "TAG1", "TAG2", "TAG3"):
        return Row(name, 1 << TAG + int(name[3]), group=TAGGING)
    if event == "replay_event" and bit >= 2:
        return Row(name, 0, 1 << bit - 2, group=TAGGING)
    if name.startswith("BIT"):
        # libpfm4 gives b2b_cycles the same bit under three of these names.
        bit = int(name[3:])
    return Row(
        name,
        1 << MASK + bit,
        aliases=ALIASES.get(f"{event}:{name}", "").split(),
        default=name in DEFAULTS.get(event, name).split(),
    )
