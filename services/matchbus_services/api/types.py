"""What the routes share: their parameters, and the form of an error."""

from typing import Annotated

from litestar.di import NamedDependency
from litestar.params import Parameter, SkipValidation
from msgspec import Meta, Struct

from matchbus.node import Node
from matchbus_services.admin.context import Admin
from matchbus_services.admin.live import FetchCheckpoint
from matchbus_services.games import Games

AdminArg = NamedDependency[SkipValidation[Admin]]
GamesArg = NamedDependency[SkipValidation[Games]]
FetchArg = NamedDependency[SkipValidation[FetchCheckpoint]]
NodeArg = NamedDependency[SkipValidation[Node]]

_PRINTABLE = r"^[!-~]+(?![\s\S])"
_NO_NUL = r"^[^\x00]*$"

Key = Annotated[str, Parameter(min_length=1, max_length=128, pattern=_PRINTABLE)]
Filter = Annotated[str | None, Parameter(max_length=255, pattern=_NO_NUL)]
Offset = Annotated[int, Parameter(ge=0, le=1_000_000)]
Limit = Annotated[int, Parameter(ge=1, le=100)]
Cursor = Annotated[int, Parameter(ge=0, le=2**53)]
Flag = Annotated[bool, Parameter()]
Reason = Annotated[str, Meta(max_length=500, pattern=_NO_NUL)]
Days = Annotated[float, Meta(gt=0, le=36_500)]


class Problem(Struct):
    code: str
    reason: str
