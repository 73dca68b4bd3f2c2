"""Settings that the tests and the lessons share."""

import pytest

#: nbval already ignores PNGs and widgets. Saved lessons do not keep a 3D view's live half either.
LIVE_OUTPUTS = ("application/vnd.plotly.v1+json", "application/vnd.pose-course.still", "text/html")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--lessons", action="store_true", help="also run lessons at a tiny size")


def pytest_collectstart(collector: pytest.Collector) -> None:
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += (*LIVE_OUTPUTS, "stderr")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Slow groups run only when asked for, which keeps `pytest tests` short."""
    wanted = {
        "lessons": config.getoption("--lessons"),
        "real_data": "real_data" in config.option.markexpr,
        "browser": "browser" in config.option.markexpr,
    }
    for item in items:
        if item.get_closest_marker("lessons") and not wanted["lessons"]:
            item.add_marker(pytest.mark.skip(reason="runs whole lessons; add --lessons"))
        if item.get_closest_marker("real_data") and not wanted["real_data"]:
            item.add_marker(pytest.mark.skip(reason="needs real data; select with -m real_data"))
        if item.get_closest_marker("browser") and not wanted["browser"]:
            item.add_marker(pytest.mark.skip(reason="needs Chromium; select with -m browser"))
