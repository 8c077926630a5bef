"""A node group's `gpus:`, and the cluster's `gpu:`."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from muster.config.types import AnyCase, Name, Section

Vendor = Literal["nvidia", "amd"]


class Gpus(Section):
    count: Annotated[int, Field(ge=0, le=256)] | None = None
    """Cards in each node. Read from the host if left out; 0 gives Slurm none."""
    type: Name | None = None
    """The name that jobs ask for, as in --gres=gpu:a100:1."""
    vendor: Annotated[Vendor, AnyCase] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_count(cls, data: Any) -> Any:
        return {"count": data} if isinstance(data, str) else data


class GpuPolicy(Section):
    pass
