"""az-hop's queues, and the images that they boot."""

import re
from dataclasses import dataclass, field
from typing import Any

from muster.clouds.vm_sizes import known_sizes
from muster.config.problems import KeyPath
from muster.importers.azhop.source import Source
from muster.importers.result import given
from muster.slurm.times import format_duration

_GALLERY_IMAGE = re.compile(r"(.*/galleries/[^/]+/images/([^/]+))/(?:versions/)?([^/]+)", re.IGNORECASE)
_GIGABYTES_PER_CPU = 2


@dataclass
class Queues:
    source: Source
    entries: list[dict[str, Any]] = field(default_factory=list)
    images: dict[str, str] = field(default_factory=dict)
    """Ids by name."""
    logins: list[str] = field(default_factory=list)

    def read(self) -> "Queues":
        source = self.source
        for path in source.entries("queues"):
            name, kind = source.required(*path, "name"), source.text(*path, "type").lower()
            if kind == "login":
                source.handled(*path)
                source.remark(path, f"{name} is a login array; it stays as it is, under reconcile.keep")
                self.logins.append(name)
                continue
            if kind == "remoteviz":
                source.remark(path, f"{name} becomes an ordinary queue; Muster has no remote desktop portal")
            self.entries.append(self._queue(path, name))
        if not self.entries:
            raise source.error(("queues",), "no compute queue; is this az-hop's config.yml?")
        source.handled("images")
        defined = (source.raw(*path, "name") for path in source.entries("images"))
        if unused := [name for name in defined if name not in self.images]:
            source.remark(("images",), f"no queue boots these, so they are not carried over: {', '.join(unused)}")
        return self

    def _queue(self, path: KeyPath, name: str) -> dict[str, Any]:
        source = self.source
        size = source.required(*path, "vm_size")
        limits = {"max_nodes": source.number(*path, "max_count"), "max_cores": source.number(*path, "max_core_count")}
        if not given(limits):
            source.remark(path, f"{name} has no limit, and Muster needs one; check max_nodes: 100")
            limits["max_nodes"] = 100
        idle = source.number(*path, "idle_timeout") or source.number("autoscale", "idle_timeout") or 1800
        return given(
            {
                "name": name,
                "backend": "cyclecloud",
                "default": not self.entries or None,
                "vm_size": size,
                "hardware": self._hardware(path, size),
                **limits,
                "image": self._image(path),
                "spot": source.flag(*path, "spot") or None,
                "idle_time": format_duration(idle),
                "cyclecloud": self._array(path),
            }
        )

    def _hardware(self, path: KeyPath, size: str) -> dict[str, Any]:
        if known := known_sizes().get(size.lower()):
            # Muster would give an InfiniBand size the placement groups that this queue has turned off.
            is_scattered = known.infiniband and self.source.flag(*path, "ColocateNodes") is False
            return {"infiniband": False} if is_scattered else {}
        digits = re.search("[1-9][0-9]{0,3}", size)
        cpus = int(digits[0]) if digits else 1
        self.source.remark((*path, "vm_size"), f"Muster does not know {size}; correct its guess under hardware:")
        return {"cpus": cpus, "memory": f"{cpus * _GIGABYTES_PER_CPU}G"}

    def _image(self, path: KeyPath) -> str:
        image = self.source.filled(("queues",), self.source.raw(*path, "image"))
        if not (found := _GALLERY_IMAGE.fullmatch(image)):
            return image
        definition, name, version = found.groups()
        image = f"{definition}/versions/{version}"
        return name if self.images.setdefault(name, image) == image else image

    def _array(self, path: KeyPath) -> dict[str, Any]:
        source = self.source
        attributes: dict[str, Any] = {
            "EnableAcceleratedNetworking": source.flag(*path, "EnableAcceleratedNetworking"),
            "EphemeralOSDisk": source.flag(*path, "EphemeralOSDisk"),
            "Azure.MaxScaleSetSize": source.number(*path, "MaxScaleSetSize"),
        }
        if plan := source.text(*path, "plan"):
            if plan.count(":") != 2:
                raise source.error((*path, "plan"), "expected publisher:product:name")
            attributes |= zip(
                ("ImagePlan.Publisher", "ImagePlan.Product", "ImagePlan.Name"), plan.split(":"), strict=True
            )
        configuration = {
            "slurm.hpc": source.flag(*path, "ColocateNodes"),
            "healthchecks.enabled": source.flag(*path, "healthchecks"),
        }
        # az-hop heeds a queue's subnet only together with its location.
        region = source.text(*path, "location")
        place = {"region": region, "subnet": region and source.text(*path, "subnet")}
        return given({**place, "attributes": given(attributes), "configuration": given(configuration)})
