"""The map of the course, and of a project."""

from matplotlib.figure import Figure

from course_lib.viz.diagrams.canvas import BLUE, GREEN, ROSE, SAND, arrow, canvas, label, tile

#: Each row's theme, colour, first column and lessons
ROWS = [
    ("Say where\nthe joints are", BLUE, 0, {"02": "DeepPose", "03": "Its cascade"}),
    (
        "Make the\nanswers agree",
        "#e5dbff",
        1,
        {"06": "Chained\npredictions", "07": "Chaining\nthrough time"},
    ),
    (
        "Point at them",
        GREEN,
        0,
        {"04": "Heatmaps and\nthe hourglass", "05": "Stacking\nhourglasses"},
    ),
    ("Add depth", ROSE, 0, {"08": "Lifting 2D\nto 3D", "09": "Lifting in\nthe wild"}),
    (
        "Do it all\nfor hands",
        "#c5f6fa",
        0,
        {"10": "Finding\nhands", "11": "Hand maps", "12": "Hand graph\nrefinement"},
    ),
    (
        "Put it\nto work",
        "#e9ecef",
        1,
        {"13": "Making it fast\n(after 04)", "14": "Your keypoints\n(after 05)"},
    ),
]
NEEDS: tuple[str, ...] = (
    "01 02",
    "01 04",
    "01 08",
    "02 03",
    "04 05",
    "04 06",
    "06 07",
    "08 09",
    "04 09",
)
NEEDS += ("01 10", "08 11", "10 11", "11 12")


def course_map() -> Figure:
    """The lessons, and which must come before which."""
    figure, ax = canvas(10, 1.1 * len(ROWS))
    places = {"01": (0.95, 0.55 * len(ROWS))}
    tile(ax, places["01"], (1.6, 0.8), "01\nKeypoints, crops\nand metrics", SAND)
    for row, (theme, colour, start, lessons) in enumerate(reversed(ROWS)):
        label(ax, (9.2, 0.55 + 1.1 * row), theme, 11)
        for column, (number, title) in enumerate(lessons.items(), start):
            places[number] = 3.15 + 2.15 * column, 0.55 + 1.1 * row
            tile(ax, places[number], (1.6, 0.8), f"{number}\n{title}", colour)
    for first, then in map(str.split, NEEDS):
        (x, y), (u, v) = places[first], places[then]
        arrow(ax, (x + 0.8, y + 0.15 * (v - y)), (u - 0.8, v - 0.15 * (v - y)))
    return figure


def labelling_loop() -> Figure:
    """The round that a project on new data makes, several times."""
    figure, ax = canvas(10, 1.9)
    steps = {"label some\npictures": SAND, "look at\nthe labels": ROSE, "fine-tune": BLUE}
    steps |= {"score, and look\nat the failures": GREEN, "export": "white"}
    for i, (text, colour) in enumerate(steps.items()):
        tile(ax, (1 + 2 * i, 1.3), (1.4, 0.75), text, colour)
        if i:
            arrow(ax, (2 * i - 0.3, 1.3), (2 * i + 0.3, 1.3))
    arrow(ax, (7, 0.92), (7, 0.5), (1, 0.5), (1, 0.92))
    label(ax, (4, 0.28), "more of whatever it gets wrong")
    return figure
