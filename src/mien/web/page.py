"""The page, as one file."""

import base64
import hashlib
from importlib.resources import files


def page_and_policy() -> tuple[str, str]:
    """The page with its style and script inside, and a policy under which nothing else runs."""
    html, style, script = (
        files("mien.web").joinpath(f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )

    def allowed(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    policy = (
        f"default-src 'none'; style-src {allowed(style)}; script-src {allowed(script)}; "
        "img-src 'self' blob: data:; connect-src 'self'; frame-ancestors 'none'; "
        "base-uri 'none'; form-action 'none'"
    )
    return html.replace("/* page.css */", style).replace("/* page.js */", script), policy
