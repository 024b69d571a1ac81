"""What a tool's result holds for the host. No model sees any of it."""

from attrs import frozen


@frozen
class Display:
    """A result as a person should see it. `format` is "text", "markdown", "json" or your own."""

    content: str
    format: str = "text"


@frozen
class Artifact:
    """A handle on something that a tool made, without its bytes."""

    id: str
    label: str | None = None
    mime_type: str | None = None
    uri: str | None = None


@frozen(kw_only=True)
class Attachments:
    """A `protected` result is never trimmed from a prompt. `metadata_json` is a JSON object."""

    display: Display | None = None
    artifacts: tuple[Artifact, ...] = ()
    protected: bool = False
    metadata_json: str = "{}"
