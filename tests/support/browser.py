"""Fixtures for headless browsers: Playwright for Chromium, and Selenium for both Chromium and a stock Firefox."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from selenium import webdriver

CHROMIUM_EXECUTABLES = ("chromium", "chromium-browser", "google-chrome")
OFFLINE_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
OFFLINE_FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,  # the tests use only 127.0.0.1
    "toolkit.telemetry.enabled": False,
}


def find_executable(*names):
    """Return the path of the first of `names` on PATH. Without one, skip the test, or fail it in CI."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        abort_test = pytest.fail if os.environ.get("CI") else pytest.skip
        abort_test(f"the browser tests need {names[0]} on PATH")
    return path


def start_chromium_driver():
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = find_executable(*CHROMIUM_EXECUTABLES), True
    for argument in ("--headless", *OFFLINE_ARGUMENTS, *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(argument)
    return webdriver.Chrome(options, webdriver.ChromeService(find_executable("chromedriver")))


def start_firefox_driver():
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = find_executable("firefox", "firefox-esr"), True
    options.add_argument("--headless")
    for name, value in OFFLINE_FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(find_executable("geckodriver")))


# Playwright drives only its own build of Firefox. With a driver's path, Selenium downloads and reports nothing.
@pytest.fixture(scope="module", params=[start_chromium_driver, start_firefox_driver], ids=["chromium", "firefox"])
def driver(request):
    with request.param() as web_driver:
        web_driver.set_script_timeout(300)  # the first game compiles its kernels
        yield web_driver


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive these tests
def browser():
    path = find_executable(*CHROMIUM_EXECUTABLES)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=OFFLINE_ARGUMENTS)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """Yield a page with a small laptop's viewport. A script error or a blocked resource fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 650})
    browser_page, page_errors = context.new_page(), []
    browser_page.on("pageerror", lambda error: page_errors.append(str(error)))
    browser_page.on("console", lambda message: "Security Policy" in message.text and page_errors.append(message.text))
    yield browser_page
    context.close()
    assert page_errors == []
