"""A queue's `azure:`, and the values that it shares with the cluster's."""

from typing import Annotated

from pydantic import Field

from muster.config.types import Section, Subnet, Text, matching

Tags = Annotated[
    dict[
        Annotated[Text, matching(r"(?i)(?!muster-)[^<>%&\\?/]{1,512}", "a name without < > % & \\ ? / or muster-")],
        Annotated[Text, Field(max_length=256)],
    ],
    # Azure takes 50 on a resource: these, the other section's, and Muster's own.
    Field(max_length=20),
]


class ImagePlan(Section):
    publisher: Text
    product: Text
    name: Text


class AzureQueue(Section):
    subnet: Subnet | None = None
    """Default: the cluster's."""
    accelerated_networking: bool = False
    image_plan: ImagePlan | None = None
    """The purchase plan of a marketplace image that has one."""
    tags: Tags = Field(default_factory=dict)
    """Added to the cluster's, on the queue's scale sets and VMs."""
