"""The templates, and the one way by which a project's text gets into them."""

import json
import zlib
from base64 import b64encode
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from wordknit.progress import counted, duration, printable

_LONGEST_TEXT = 600
_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def render(template: str, /, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(values))


def source_of(*names: str) -> Markup:
    folder = files("wordknit.reporting") / "templates"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def clipped(text: str, longest: int = _LONGEST_TEXT) -> str:
    return printable(text if len(text) <= longest else text[:longest] + "…")


def packed(value: Any) -> Markup:
    """Return deflated JSON in base64, in which nothing can end the element that holds it."""
    return Markup(b64encode(zlib.compress(_JSON.encode(value).encode())).decode())


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("wordknit.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "duration": duration,
        "figure": lambda value: "–" if value is None else f"{value:.3f}",
        "number": "{:,.0f}".format,
        "packed": packed,
        "share": "{:.0%}".format,
        "signed": lambda value: f"{value:+.3f}".replace("-", "−"),
    }
    return environment


def _shown(value: object) -> object:
    return value if isinstance(value, Markup) else clipped(str(value))
