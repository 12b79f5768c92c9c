"""Product pictures: a drawing of the kind of product, painted in the product's colour."""

import re
import textwrap
from functools import cache
from pathlib import Path

from django.conf import settings
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe
from django.utils.text import slugify

DATA = Path(__file__).parent.parent / "data"
COLOURS = {
    "Sage": "#84a585",
    "Navy": "#34507a",
    "Terracotta": "#c96a47",
    "Mustard": "#dba531",
    "Teal": "#2b8583",
    "Pink": "#e39a9c",
    "Charcoal": "#555b63",
    "Red": "#bf3f3c",
    "Blue": "#6c9fcd",
    "Green": "#3f7352",
    "Plum": "#7d4a72",
    "Cream": "#dcc9a3",
}
PATTERNS = {"spot": "spots", "polka": "spots", "stripe": "stripes", "gingham": "checks"}


def picture(drawing: str, colour: str, title: str = "", artist: str = "") -> str:
    """Save a picture and return its name. With an artist it is a record sleeve."""
    pattern = next((PATTERNS[word] for word in PATTERNS if word in title.lower()), "")
    name = f"products/{slugify(f'{drawing} {colour} {title if artist else pattern}')}.svg"
    paint = COLOURS[colour]
    context = {
        "drawing": mark_safe(drawings()[drawing]),
        "pattern": pattern,
        "plain": paint,
        "dark": mix(paint, "#14121c", 0.32 if artist else 0.24),
        "light": mix(paint, "#ffffff", 0.55),
        "backdrop": mix(paint, "#f4efe6", 0.84),
        "lines": textwrap.wrap(title, 18)[:2] if artist else [],
        "artist": artist,
    }
    path = Path(settings.MEDIA_ROOT, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(render_to_string("showroom/artwork.svg", context), encoding="utf-8")
    return name


@cache
def drawings() -> dict[str, str]:
    source = (DATA / "drawings.svg").read_text(encoding="utf-8")
    return dict(re.findall(r'^<g id="(.+?)">(.*)</g>$', source, re.MULTILINE))


def mix(colour: str, other: str, share: float) -> str:
    channels = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in channels).hex()
