"""The few calls of libpfm4 that list and encode events."""

import os
from collections.abc import Iterator
from ctypes import CDLL, Structure, addressof, byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p

NO_OS = 0
KERNEL_AND_USER = 0b1001
UNIT_MASK = 1


class EventInfo(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("description", c_char_p),
        ("equivalent", c_char_p),
        ("size", c_size_t),
        ("code", c_uint64),
        ("pmu", c_int),
        ("type", c_int),
        ("index", c_int),
        ("attributes", c_int),
        ("unused", c_int * 2),
    ]


class AttributeInfo(Structure):
    _fields_ = [*EventInfo._fields_[:5], ("type", c_int), ("unused", c_int * 5)]


class PmuInfo(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("description", c_char_p),
        ("size", c_size_t),
        ("pmu", c_int),
        ("type", c_int),
        ("events", c_int),
        ("first_event", c_int),
        ("unused", c_int * 4),
    ]


class Encoding(Structure):
    _fields_ = [
        ("codes", c_void_p),
        ("text", c_void_p),
        ("size", c_size_t),
        ("count", c_int),
        ("index", c_int),
    ]


class Libpfm:
    """The library, told to take this machine for one with the given PMU."""

    def __init__(self, pmu: str) -> None:
        os.environ["LIBPFM_FORCE_PMU"] = pmu
        self._pmu = pmu
        self._library = CDLL("libpfm.so.4")
        if self._library.pfm_initialize() != 0:
            raise RuntimeError(f"libpfm4 does not start for {pmu}")

    def events(self) -> Iterator[tuple[str, list[str]]]:
        """Each event's name, and those of its unit masks."""
        index = self._first_event()
        while index != -1:
            event, attribute, masks = EventInfo(), AttributeInfo(), []
            self._library.pfm_get_event_info(index, NO_OS, byref(event))
            for place in range(event.attributes):
                self._library.pfm_get_event_attr_info(index, place, NO_OS, byref(attribute))
                if attribute.type == UNIT_MASK:
                    masks.append(attribute.name.decode())
            yield event.name.decode(), masks
            index = self._library.pfm_get_event_next(index)

    def encode(self, spec: str) -> list[int]:
        """The register values, or none if libpfm4 refuses the spec."""
        codes = (c_uint64 * 8)()
        encoding = Encoding(codes=addressof(codes), count=len(codes))
        text = f"{self._pmu}::{spec}".encode()
        status = self._library.pfm_get_os_event_encoding(text, KERNEL_AND_USER, NO_OS, byref(encoding))
        return list(codes[: encoding.count]) if status == 0 else []

    def _first_event(self) -> int:
        for number in range(1024):
            pmu = PmuInfo()
            if self._library.pfm_get_pmu_info(number, byref(pmu)) == 0 and pmu.name == self._pmu.encode():
                return int(pmu.first_event)
        raise RuntimeError(f"libpfm4 has no PMU {self._pmu}")
