"""The page for trying a sentence."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from fastapi.responses import HTMLResponse


def page_response() -> HTMLResponse:
    html, policy = _page_and_policy()
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


@cache
def _page_and_policy() -> tuple[str, str]:
    """The browser is to run the page's own script alone, and to talk to this server alone."""
    html = files("wordknit.server").joinpath("page.html").read_text(encoding="utf-8")
    rules = ["default-src 'none'", "connect-src 'self'", "img-src data:", "frame-ancestors 'none'"]
    for tag, source in re.findall(r"<(style|script)>(.*?)</\1>", html, re.DOTALL):
        digest = b64encode(sha256(source.encode()).digest()).decode()
        rules.append(f"{tag}-src 'sha256-{digest}'")
    return html, "; ".join(rules)
