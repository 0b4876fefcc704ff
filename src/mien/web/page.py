"""The page and its modules, under a policy that lets nothing else run or load."""

import base64
import hashlib
import json
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

_STATIC = Path(__file__).with_name("static")
_TYPES = {".js": "text/javascript", ".css": "text/css"}
_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self' {}; img-src 'self' blob: data:; "
    "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'; "
    "require-trusted-types-for 'script'"
)


def page_router() -> APIRouter:
    """Every address in the page is relative, so that it works under any prefix."""
    router, template = APIRouter(include_in_schema=False), Template(_read("index.html"))
    assets = {
        (name := path.relative_to(_STATIC).as_posix()): (_read(name), _TYPES[path.suffix])
        for path in sorted(_STATIC.rglob("*"))
        if path.suffix in _TYPES
    }

    @router.get("/")
    @router.get("/docs")
    async def page(token: str = "") -> HTMLResponse:
        query = f"?{urlencode({'token': token})}"
        # An import cannot send the token by itself, so a map adds it to each module's address.
        modules = {f"./static/{n}": f"./static/{n}{query}" for n in assets if n.endswith(".js")}
        imports = json.dumps({"imports": modules})
        links = (f'<link rel="modulepreload" href="{escape(url)}">' for url in modules.values())
        html = template.substitute(query=escape(query), imports=imports, preloads="".join(links))
        policy = _POLICY.format(_allowed(imports))
        return HTMLResponse(html, headers={"Content-Security-Policy": policy})

    @router.get("/static/{name:path}")
    async def asset(name: str) -> Response:
        if name not in assets:
            raise HTTPException(404)
        text, media_type = assets[name]
        return Response(text, media_type=media_type)

    return router


def old_link_page() -> HTMLResponse:
    """What a browser shows for a wrong token. It can load nothing, so its style is inside."""
    html = _read("old-link.html")
    style = html.partition("<style>")[2].partition("</style>")[0]
    policy = f"default-src 'none'; style-src {_allowed(style)}; frame-ancestors 'none'"
    return HTMLResponse(html, 401, {"Content-Security-Policy": policy})


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _allowed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
