"""A result that is more than text."""

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import field, frozen
from attrs.validators import deep_iterable, instance_of, max_len, optional

from greenroom.kernel import Artifact as Artifact
from greenroom.kernel import Display as Display
from greenroom.kernel import Image

MAX_IMAGES = 16
MAX_ARTIFACTS = 256


def _images(images: Iterable[Image]) -> tuple[Image, ...]:
    return tuple(images)


def _artifacts(artifacts: Iterable[Artifact]) -> tuple[Artifact, ...]:
    return tuple(artifacts)


@frozen
class ToolOutput:
    """What a tool or an executor returns when text alone says too little.

    The model gets `text` and `images`. The rest is for the host, on the result's message and its
    `ToolFinished` event. A `protected` result stays in prompts while it fits. `metadata` is JSON.
    """

    text: str = field(default="", validator=instance_of(str))
    images: tuple[Image, ...] = field(
        default=(),
        kw_only=True,
        converter=_images,
        validator=deep_iterable(instance_of(Image), max_len(MAX_IMAGES)),
    )
    display: Display | None = field(
        default=None, kw_only=True, validator=optional(instance_of(Display))
    )
    artifacts: tuple[Artifact, ...] = field(
        default=(),
        kw_only=True,
        converter=_artifacts,
        validator=deep_iterable(instance_of(Artifact), max_len(MAX_ARTIFACTS)),
    )
    protected: bool = field(default=False, kw_only=True, validator=instance_of(bool))
    metadata: Mapping[str, Any] = field(factory=dict, kw_only=True)


def output_of(value: ToolOutput | Image | str) -> ToolOutput:
    """The `ToolOutput` that a bare image or text stands for."""
    if isinstance(value, Image):
        return ToolOutput("[image]", images=[value])
    return value if isinstance(value, ToolOutput) else ToolOutput(value)
