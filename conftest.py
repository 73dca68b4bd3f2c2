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
    needs = {"real_data": "real data", "browser": "Chromium", "colab": "a package index"}
    for item in items:
        if item.get_closest_marker("lessons") and not config.getoption("--lessons"):
            item.add_marker(pytest.mark.skip(reason="runs whole lessons; add --lessons"))
        for group, need in needs.items():
            if item.get_closest_marker(group) and group not in config.option.markexpr:
                item.add_marker(pytest.mark.skip(reason=f"needs {need}; select with -m {group}"))
