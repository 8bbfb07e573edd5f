"""The base of the models that validate a `Scene`, which may come from an untrusted replay."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from raskoll_env.core.presentation.picture import Scene
from raskoll_env.core.validation.models import validate_model

MAX_LIST_LENGTH = 64  # well above the rules' limits, which a later release may raise

BoundedLength = Field(max_length=MAX_LIST_LENGTH)
BoundedInteger = Annotated[int, Field(ge=-999, le=999)]
BoundedText = Annotated[str, Field(max_length=1000)]


class SceneModel(BaseModel):
    """A model that ignores unknown keys, so that any release can draw any replay."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    @classmethod
    def from_scene(cls, scene: Scene) -> Self:
        """Return the validated `scene`, or raise a `ValueError` that names the invalid key."""
        return validate_model(cls, scene._asdict(), "cannot draw this scene")


def _to_named_rows(table_rows: Any) -> Any:
    if isinstance(table_rows, dict) and all(isinstance(row, dict) for row in table_rows.values()):
        return [{**row, "name": name} for name, row in table_rows.items()]
    return table_rows


NamedRows = BeforeValidator(_to_named_rows)  # converts a table of rows to a list of rows, each with a `name` key
