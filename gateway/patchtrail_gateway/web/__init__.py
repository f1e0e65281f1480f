"""The web page: static files that hold no data, and so need no token."""

from pathlib import Path

from fastapi import APIRouter, Response

from patchtrail_contracts.errors import NotFound

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# Read once and looked up by name, so no path in a request ever reaches the disk.
_FILES = {
    path.name: (path.read_bytes(), _TYPES[path.suffix])
    for path in Path(__file__).with_name("static").iterdir()
    if path.suffix in _TYPES
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def get_page() -> Response:
    return await get_file("index.html")


@router.get("/static/{name}")
async def get_file(name: str) -> Response:
    if name not in _FILES:
        raise NotFound("The page has no such file; load it again.")
    content, media_type = _FILES[name]
    return Response(content, media_type=media_type)
