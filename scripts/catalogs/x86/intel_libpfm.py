"""libpfm4's Intel tables as rows. Every mask gets its own list of counters."""

from dataclasses import replace

from debian import Package
from table import Row

from .source import Struct, arrays

# Where libpfm4's modifiers go in the selector.
MODIFIERS = {"e": 18, "t": 21, "i": 23, "c": 24}
CONSTANTS = {
    "INTEL_X86_MOD_EDGE": 1 << 18,
    "INTEL_X86_MOD_ANY": 1 << 21,
    "INTEL_X86_MOD_INV": 1 << 23,
    "INTEL_X86_EDGE_BIT": 18,
    "INTEL_X86_INV_BIT": 23,
    "INTEL_X86_CMASK_BIT": 24,
}
USUAL_LOAD_LATENCY = 3
FRONT_END_THRESHOLD = 0xFFF << 8
SUPPLIERS, SNOOPS = 1, 2
# libpfm4 gives TOPDOWN the event number 0, which is right for its fixed counter only.
TOPDOWN_EVENT, FIXED_SLOTS = 0xA4, 0x400


def events(libpfm4: Package, header: str, pmu: str, general: int) -> list[Row]:
    """`general` is the most general counters that a thread can have."""
    source = arrays(libpfm4, f"intel_{header}_events.h")
    entries = next(entries for name, entries in source.items() if name.endswith("_pe"))
    own = ("", f"PFM_PMU_INTEL_{pmu.upper()}")
    written: dict[str, Row] = {}
    equivalents: dict[str, list[str]] = {}
    for entry in entries:
        name = entry.text("name")
        masks = [m for m in source.get(entry.text("umasks"), []) if m.text("umodel") in own]
        is_empty = entry.text("umasks") and not masks
        if entry.text("model") in own and name not in written and not is_empty:
            written[name] = _event(entry, masks, general)
            if entry.text("equiv"):
                equivalents[name] = entry.text("equiv").split(":")

    rows = [row for name, row in written.items() if name not in equivalents]
    # libpfm4 follows one step only, and takes what it finds there as it is written.
    for name, (event, *words) in equivalents.items():
        target = written[event]
        if words:
            joined = _join(words, {mask.name: mask for mask in target.masks})
            counters = joined.counters or target.counters
            rows.append(Row(name, target.config | joined.config, counters=counters))
        elif event in equivalents:
            rows.append(replace(target, name=name))
        else:
            target.aliases.append(name)
    return rows


def _counters(bits: int, general: int) -> list[int] | None:
    """None where any counter will do. Fixed counters follow from an event's number."""
    counters = [counter for counter in range(general) if bits >> counter & 1]
    return counters if 0 < len(counters) < general else None


def _event(entry: Struct, sources: list[Struct], general: int) -> Row:
    event = Row(entry.text("name"), entry.number("code", **CONSTANTS))
    if not sources:
        event.counters = _counters(entry.number("cntmsk"), general)
    masks: dict[str, Row] = {}
    for source in sources:
        masks.setdefault(source.text("uname"), _mask(entry, source, general))

    def resolved(name: str) -> Row:
        words = next(s for s in sources if s.text("uname") == name).text("uequiv").split(":")
        if words == [""]:
            return masks[name]
        parts = {word: resolved(word) for word in words if word in masks}
        return replace(_join(words, parts), name=name, default=masks[name].default, tags=[])

    for name, written in masks.items():
        mask = resolved(name)
        event.masks.append(mask)
        # libpfm4 takes a default as it is written, and not as what it stands for.
        if mask.default and (mask.config, mask.extra) != (written.config, written.extra):
            mask.default = False
            event.masks.append(replace(written, name=f"{name}_DEFAULT"))
    if any("INTEL_X86_EXCL_GRP_GT" in source.words("uflags") for source in sources):
        _snoop_only_with_a_supplier(event)
    if "INTEL_X86_GRP_EXCL" in entry.words("flags"):
        # The groups are alternatives, so the first one's default is the event's.
        event.masks = [replace(m, group=0, default=m.default and not m.group) for m in event.masks]
    return event


def _mask(entry: Struct, source: Struct, general: int) -> Row:
    flags, code = source.words("uflags"), source.number("ucode", **CONSTANTS)
    mask = Row(
        source.text("uname"),
        code & ~0xFF,
        counters=_counters(source.number("ucntmsk") or entry.number("cntmsk"), general),
        group=source.number("grpid"),
        default="INTEL_X86_DFL" in flags,
        combines="exclusive" if "INTEL_X86_NCOMBO" in flags else None,
    )
    if entry.words("flags") & {"INTEL_X86_NHM_OFFCORE", "INTEL_X86_FRONTEND"}:
        mask.config, mask.extra = 0, code >> 8
    if "INTEL_X86_FETHR" in flags and not mask.extra & FRONT_END_THRESHOLD:
        mask.extra |= 1 << 8
    if "INTEL_X86_LDLAT" in flags:
        mask.extra = USUAL_LOAD_LATENCY
    if "INTEL_X86_CODE_OVERRIDE" in flags:
        mask.config, mask.combines = code | entry.number("code") & ~0xFF, "replaces"
    if entry.text("name") == "TOPDOWN" and mask.config & 0xFF == 0 and mask.config != FIXED_SLOTS:
        mask.config, mask.combines = mask.config | TOPDOWN_EVENT, "replaces"
    return mask


def _join(words: list[str], masks: dict[str, Row]) -> Row:
    """The one mask that does what these masks and modifiers do together."""
    parts = [masks[word] for word in words if word in masks]
    joined = replace(parts[0], aliases=[]) if parts else Row("", 0)
    for part in parts:
        joined.config |= part.config
        joined.extra |= part.extra
    for word in words:
        if word not in masks:
            modifier, _, value = word.partition("=")
            joined.config |= int(value or "1", 0) << MODIFIERS[modifier]
    return joined


def _snoop_only_with_a_supplier(event: Row) -> None:
    """A supplier needs a snoop outcome beside it, but "any response" does not."""
    (snoop,) = (mask for mask in event.masks if mask.group == SNOOPS and mask.default)
    snoop.default = False
    for mask in event.masks:
        if mask.group == SUPPLIERS and not mask.default:
            mask.tags.append(f"needs={snoop.extra:#x}")
