import pytest

import wordknit as wk


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(viewport={"width": 1200, "height": 900})


@pytest.fixture
def opened(tab):
    """Write a project's report and open it. A script error or a request fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),  # where the policy complains
        "request": lambda sent: sent.url.endswith("report.html") or faults.append(sent.url),
    }

    def open_report(project):
        tab.goto(wk.report(project).as_uri())
        tab.wait_for_selector(".explorer input:disabled", state="detached")
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults
