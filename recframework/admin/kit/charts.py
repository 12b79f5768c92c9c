"""Charts as inline SVG, coloured by the stylesheet. Each stands beside its figures in text."""

from collections.abc import Sequence

from django.utils.html import format_html, format_html_join

_BAR = (
    '<svg class="recs-bar" aria-hidden="true"><rect class="{}" width="{}" height="100%"/>{}</svg>'
)
_WHISKER = (
    '<line x1="{0}" x2="{1}" y1="50%" y2="50%"/>'
    '<line x1="{0}" x2="{0}" y1="15%" y2="85%"/><line x1="{1}" x2="{1}" y1="15%" y2="85%"/>'
)
_COLUMN = (
    '<g><title>{}</title><rect class="recs-behind" x="{}" width="{}" height="100%"/>'
    '<rect x="{}" y="{}" width="{}" height="{}"/></g>'
)
_BAND = (
    '<svg class="recs-band" role="img" aria-label="{0}" viewBox="0 -1 {1} 2" '
    'preserveAspectRatio="none"><polygon points="{2}"/><line x2="{1}"/>'
    '<polyline points="{3}"/></svg>'
)


def bar(
    value: float, top: float, interval: Sequence[float] | None = None, quiet: bool = False
) -> str:
    """A horizontal bar on a scale from 0 to `top`, with whiskers at the ends of `interval`."""
    whisker = format_html(_WHISKER, *(_share(end, top) for end in interval)) if interval else ""
    return format_html(_BAR, "recs-quiet" if quiet else "", _share(value, top), whisker)


def columns(title: str, points: Sequence[tuple[str, float]]) -> str:
    """A column for each value, which shows its label when pointed at."""
    top, count = max((value for _, value in points), default=0), len(points)
    shapes = (
        (
            label,
            *(_share(at, count), _share(1, count)),
            *(_share(at + 0.1, count), _share(top - value, top)),
            *(_share(0.8, count), _share(value, top)),
        )
        for at, (label, value) in enumerate(points)
    )
    drawn = format_html_join("", _COLUMN, shapes)
    return format_html(
        '<svg class="recs-columns" role="img" aria-label="{}">{}</svg>', title, drawn
    )


def band(title: str, points: Sequence[Sequence[float | None] | None]) -> tuple[str, float]:
    """A line inside its interval, around zero; and how far the scale reaches each way. Each point
    is a value and its two ends, of which None is unbounded. The last one sets the scale."""
    last = (abs(each) for each in points[-1] or () if each is not None)
    reach = min(2 * max(last, default=0), max(1, (points[-1] or [0])[0] or 0)) or 1

    def path(column: int) -> list[str]:
        values = ((at, point[column]) for at, point in enumerate(points) if point)
        heights = ((at, 2 if value is None else value / reach) for at, value in values)
        return [f"{at + side},{-height:.4f}" for at, height in heights for side in (0.25, 0.75)]

    shapes = (len(points), " ".join(path(1) + path(2)[::-1]), " ".join(path(0)))
    return format_html(_BAND, title, *shapes), reach


def _share(value: float, top: float) -> str:
    return f"{min(max(value / top, 0), 1) if top > 0 else 0:.2%}"
