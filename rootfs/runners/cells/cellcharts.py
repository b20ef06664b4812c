"""Reads the data back out of a matplotlib figure."""

import math
import re
from typing import Any

Chart = dict[str, Any]
Points = list[tuple[float, float]]

MOST_POINTS = 200_000
UNIT = re.compile(r"\s\(([^()]*)\)|\[([^][]*)]")


def kind_of(artist: object) -> set[str]:
    return {base.__name__ for base in type(artist).__mro__}


def label_of(artist: Any, otherwise: str) -> str:
    label = str(artist.get_label() or "_")
    return otherwise if label.startswith("_") else label


def scale_of(axis: Any) -> str:
    converter = axis.get_converter() if hasattr(axis, "get_converter") else axis.converter
    name = type(converter).__name__
    if "Date" in name or "Period" in name:
        return "datetime"
    return "categorical" if "Category" in name else str(axis.get_scale())


def values_on(axis: Any, numbers: Any) -> list[Any]:
    scale = scale_of(axis)
    if scale == "datetime" and "Period" not in type(axis.get_major_locator()).__name__:
        from matplotlib.dates import num2date  # type: ignore[import-not-found]

        return [num2date(each).isoformat() if math.isfinite(each) else None for each in numbers]
    return [float(each) for each in numbers]


def tick_at(axis: Any, place: float) -> str:
    ticks = list(zip(axis.get_ticklocs(), axis.get_ticklabels()))
    nearest = min(ticks, key=lambda tick: abs(tick[0] - place), default=None)
    near_enough = nearest is not None and abs(nearest[0] - place) < 0.5
    return str(nearest[1].get_text()) if nearest and near_enough else f"{place:g}"


def with_axes(kind: str, elements: list[Chart], across: Any, up: Any) -> Chart:
    chart: Chart = {"type": kind, "elements": elements}
    for name, axis in (("x", across), ("y", up)):
        label = axis.get_label_text()
        unit = UNIT.search(label)
        chart[f"{name}_label"] = label or None
        chart[f"{name}_unit"] = unit and (unit[1] or unit[2])
    return chart


def of_points(kind: str, axes: Any, series: list[tuple[str, Any]]) -> Chart | None:
    if not 0 < sum(len(points) for _, points in series) <= MOST_POINTS:
        return None
    elements = [
        {
            "label": label,
            "points": list(
                zip(values_on(axes.xaxis, points[:, 0]), values_on(axes.yaxis, points[:, 1]))
            ),
        }
        for label, points in series
    ]
    chart = with_axes(kind, elements, axes.xaxis, axes.yaxis)
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        chart[f"{name}_ticks"] = values_on(axis, axis.get_ticklocs())
        chart[f"{name}_tick_labels"] = [label.get_text() for label in axis.get_ticklabels()]
        chart[f"{name}_scale"] = scale_of(axis)
    return chart


def lines(axes: Any) -> Chart | None:
    drawn = [line for line in axes.lines if line.get_transform() == axes.transData]
    series = [(label_of(line, f"Line {n}"), line.get_xydata()) for n, line in enumerate(drawn)]
    return of_points("line", axes, series)


def scatter(axes: Any) -> Chart | None:
    groups = [each for each in axes.collections if "PathCollection" in kind_of(each)]
    series = [(label_of(each, f"Group {n}"), each.get_offsets()) for n, each in enumerate(groups)]
    return of_points("scatter", axes, series)


def pie(axes: Any) -> Chart | None:
    slices = [
        {
            "label": wedge.get_label(),
            "angle": round(abs(float(wedge.theta2 - wedge.theta1)), 3),
            "radius": wedge.r,
        }
        for wedge in axes.patches
        if "Wedge" in kind_of(wedge) and "Shadow" not in kind_of(wedge)
    ]
    return {"type": "pie", "elements": slices} if slices else None


def bars(axes: Any) -> Chart | None:
    """Bars that lie are described as if they stood."""
    groups = [each for each in axes.containers if "BarContainer" in kind_of(each)]
    if not groups:
        return None
    lying = groups[0].orientation == "horizontal"
    across, up = (axes.yaxis, axes.xaxis) if lying else (axes.xaxis, axes.yaxis)
    elements = [
        {
            "label": tick_at(across, bar.get_center()[int(lying)]),
            "group": label_of(group, f"Group {n}"),
            "value": bar.get_width() if lying else bar.get_height(),
        }
        for n, group in enumerate(groups)
        for bar in group
    ]
    return with_axes("bar", elements, across, up)


def box_in(outline: Points, strokes: list[Points], dots: list[Points], axis: Any) -> Chart | None:
    """Each point is a place along the axis, and a value."""
    places, values = sorted({p for p, _ in outline}), sorted({v for _, v in outline})
    if len(places) != 2 or len(values) > 2:
        return None
    middle = sum(places) / 2

    def on_middle(points: Points) -> bool:
        return all(math.isclose(place, middle, abs_tol=1e-9) for place, _ in points)

    whiskers = [end[1] for start, end in strokes if on_middle([start, end]) and start[1] in values]
    medians = [start[1] for start, end in strokes if sorted((start[0], end[0])) == places]
    if len(whiskers) != 2 or not medians:
        return None
    return {
        "label": tick_at(axis, middle),
        "min": min(whiskers),
        "first_quartile": values[0],
        "median": medians[0],
        "third_quartile": values[-1],
        "max": max(whiskers),
        "outliers": [value for points in dots if on_middle(points) for _, value in points],
    }


def boxes(axes: Any) -> Chart | None:
    solid = [line.get_xydata() for line in axes.lines if line.get_linestyle() != "None"]
    filled = [each.get_path().vertices[:5] for each in axes.patches if "PathPatch" in kind_of(each)]
    outlines = [points for points in solid + filled if len(points) == 5]
    if not outlines:
        return None
    strokes = [points for points in solid if len(points) == 2]
    dots = [line.get_xydata() for line in axes.lines if line.get_linestyle() == "None"]
    for lying, across, up in ((0, axes.xaxis, axes.yaxis), (1, axes.yaxis, axes.xaxis)):
        turned = [
            [[(point[lying], point[1 - lying]) for point in points] for points in shapes]
            for shapes in (outlines, strokes, dots)
        ]
        found = [box for each in turned[0] if (box := box_in(each, turned[1], turned[2], across))]
        if found:
            return with_axes("box_and_whisker", found, across, up)
    return None


def chart_in(axes: Any) -> Chart:
    found = (reader(axes) for reader in (pie, bars, boxes, lines, scatter))
    chart = next(filter(None, found), {"type": "unknown", "elements": []})
    return {"title": axes.get_title() or None, **chart}


def chart_of(figure: Any) -> Chart | None:
    charts = [chart_in(axes) for axes in figure.axes if axes.get_label() != "<colorbar>"]
    if len(charts) > 1:
        return {"type": "superchart", "title": figure.get_suptitle() or None, "elements": charts}
    return charts[0] if charts else None
