"""The templates, and the one way by which a project's text gets into them."""

import json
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


def source_of(file: str) -> Markup:
    return Markup(
        files("wordknit.reporting").joinpath("templates", file).read_text(encoding="utf-8")
    )


def clipped(text: str, longest: int) -> str:
    return printable(text if len(text) <= longest else text[:longest] + "…")


def script_json(value: Any) -> Markup:
    """Without "<", nothing can end the script element that holds it."""
    return Markup(_JSON.encode(value).replace("<", "\\u003c"))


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
        "script_json": script_json,
        "share": "{:.0%}".format,
        "signed": lambda value: f"{value:+.3f}".replace("-", "−"),
    }
    return environment


def _shown(value: object) -> object:
    return value if isinstance(value, Markup) else clipped(str(value), _LONGEST_TEXT)
