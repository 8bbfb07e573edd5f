import pytest

from raskoll_experiments.balance import balance

INJECTED_NAME = "<img_src=x_onerror=alert(1)>"

# A new faction must list its rig stats, which Skirmish does not use.
pytestmark = pytest.mark.filterwarnings("ignore::raskoll_env.IneffectiveRuleWarning")


@pytest.fixture(scope="module")
def report_url(tmp_path_factory):
    directory = tmp_path_factory.mktemp("balance")
    row = {"health": 3, "move_dice": 1, "move_bonus": 0, "to_hit": 4}
    balance("skirmish", {"factions": {INJECTED_NAME: row}}, games=60, seed=0, out=directory)
    return (directory / "report.html").as_uri()


def test_report_is_offline_renders_plots_and_escapes_names(page, report_url):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(report_url)
    assert [url for url in requested_urls if not url.startswith("data:")] == [report_url]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    assert INJECTED_NAME.replace("_", " ") in page.inner_text("#factions").lower()


def test_report_fits_narrow_viewport(page, report_url):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(report_url)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_finding_links_to_playable_replay(page, report_url):
    page.goto(report_url)
    page.get_by_text("Watch a game").first.click()
    page.wait_for_selector("#commentary li[aria-current]")
    assert page.locator("#commentary li").count() > 10
