"""Names for GPUs, by NVML's numbers and by CUDA's."""

from __future__ import annotations

from typing import Any, ClassVar, TypeVar

from . import _native

_Self = TypeVar("_Self", bound="Device")


def listed_devices(stacklevel: int) -> list[dict[str, Any]]:
    answer = _native.taken_json(_native.devices())
    for cause in answer["warnings"]:
        _native.warn_of_no_gpu(cause, stacklevel + 1)
    return list(answer["devices"])


class Device:
    """A GPU or MIG instance, by nvidia-smi's index, by (index, instance) or by UUID.

    Making one asks the driver nothing, so a script that names a GPU also runs where there is none.
    """

    cuda: ClassVar[type[CudaDevice]]

    def __init__(
        self,
        index: int | str | tuple[int, int] | None = None,
        *,
        uuid: str | None = None,
        bus_id: str | None = None,
    ) -> None:
        given = [one for one in (index, uuid, bus_id) if one is not None]
        if len(given) != 1:
            raise TypeError("name the device by just one of index, uuid and bus_id")
        self._key = given[0]
        self._facts: dict[str, Any] | None = None

    @classmethod
    def all(cls: type[_Self]) -> list[_Self]:
        """Every GPU; with none, an empty list and one warning."""
        return cls._all(stacklevel=2)

    @classmethod
    def count(cls) -> int:
        return len(cls._all(stacklevel=2))

    @classmethod
    def is_available(cls) -> bool:
        return bool(cls._all(stacklevel=2))

    @property
    def index(self) -> int | tuple[int, int]:
        """As nvidia-smi numbers it."""
        facts = self._looked_up()
        gpu: int = facts["index"]
        return gpu if facts["mig_index"] is None else (gpu, facts["mig_index"])

    def name(self) -> str:
        return self._looked_up()["name"] or "N/A"

    def uuid(self) -> str:
        return self._looked_up()["uuid"] or "N/A"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._key!r})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    @classmethod
    def _all(cls: type[_Self], stacklevel: int) -> list[_Self]:
        numbered = {cls._number_in(facts): facts for facts in listed_devices(stacklevel + 1)}
        devices = []
        for number in sorted(one for one in numbered if one is not None):
            devices.append(cls(number))
            devices[-1]._facts = numbered[number]
        return devices

    @staticmethod
    def _number_in(facts: dict[str, Any]) -> int | None:
        return facts["index"] if facts["mig_index"] is None else None

    def _looked_up(self) -> dict[str, Any]:
        for facts in listed_devices(stacklevel=3) if self._facts is None else ():
            names = (
                self._number_in(facts),
                (facts["index"], facts["mig_index"]),
                facts["uuid"],
                facts["pci_bus_id"],
            )
            if self._key in names:
                self._facts = facts
                break
        if self._facts is None:
            raise _native.Error(f"there is no {self!r}")
        return self._facts

    def _id(self) -> str:
        """As the C API takes it."""
        return self.uuid() if isinstance(self._key, tuple) else str(self._key)


class CudaDevice(Device):
    """A device as CUDA numbers it, under CUDA_VISIBLE_DEVICES. `all()` gives those shown."""

    @property
    def cuda_index(self) -> int:
        number = self._looked_up()["cuda_index"]
        if number is None:
            raise _native.Error(f"CUDA does not show {self!r}")
        return int(number)

    @staticmethod
    def _number_in(facts: dict[str, Any]) -> int | None:
        number: int | None = facts["cuda_index"]
        return number

    def _id(self) -> str:
        return f"cuda:{self._key if isinstance(self._key, int) else self.cuda_index}"


Device.cuda = CudaDevice
