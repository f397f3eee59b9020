"""The dashboard, in headless Chromium."""

import contextlib
import os

import careless
import pytest
from harness import ECHO, TAGS, Fleet, wait_for
from landings import change
from repositories import BUG, CALCULATOR, HARMLESS, Repository
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

MARKUP = "<img src=x onerror=document.title='broken'><script>alert(1)</script>"


class Browser:
    def __init__(self, url):
        self.url = url
        options = webdriver.ChromeOptions()
        options.add_argument("--headless=new")
        options.add_argument("--no-proxy-server")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        self.script = self.driver.execute_script

    def open(self, page):
        self.driver.get(f"{self.url}/#/{page}")

    def text(self, selector="body"):
        return self.script("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def shows(self, words, selector="main"):
        wait_for(lambda: words in self.text(selector))

    def press(self, label, within="body"):
        """By keyboard."""
        focus = """
            const found = [...document.querySelectorAll(`${arguments[1]} :is(a, button, summary)`)]
                .find((each) => each.innerText.startsWith(arguments[0]));
            found?.focus();
            return found === document.activeElement"""
        wait_for(lambda: self.script(focus, label, within))
        self.type(Keys.ENTER)

    def type(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def errors(self):
        """Of scripts and of the security policy; a refused request is shown in the page."""
        return [each for each in self.driver.get_log("browser") if each["source"] != "network"]


@pytest.fixture(scope="module")
def own(prepare):
    with contextlib.closing(Fleet(prepare("dashboard"), REFLEX_EVIDENCE_BUDGET_S=60)) as fleet:
        fleet.command("up", "--slots", 2)
        yield fleet


@pytest.fixture(scope="module")
def chromium(own):
    made = Browser(own.one("status")["http_url"])
    yield made
    made.driver.quit()


@pytest.fixture
def browser(own, chromium):
    chromium.driver.get(own.one("dashboard")["url"])
    chromium.shows("owner", ".person")
    chromium.shows("Workers")
    yield chromium
    assert chromium.errors() == []


def test_signing_in_and_out_and_the_empty_pages(own, browser):
    assert "ticket" not in browser.driver.current_url
    for page, words in {
        "Reflexes": "No reflexes yet",
        "Runs": "Nothing has run yet",
        "Boxes and services": "None is alive",
        "Approvals": "Nothing waits for you",
        "Landing": "No project lands yet",
        "Bots": "No bots yet",
        "Notifications": "All is quiet",
    }.items():
        browser.press(page, "nav")
        browser.shows(words)
    browser.open("runs/999")
    browser.shows("There is no run 999")

    browser.press("Sign out")
    browser.shows("paste a token")
    browser.type("rfx_wrong", Keys.ENTER)
    browser.shows("token", "[role=alert]")
    token = own.add_token("viewer", "bot")["REFLEX_TOKEN"]
    browser.type(Keys.BACKSPACE * 9, token, Keys.ENTER)
    browser.shows("viewer bot", ".person")
    assert "Approvals" not in browser.text("nav")
    assert token[:68] not in browser.script("return JSON.stringify(localStorage)")
    own.command("token", "revoke", "viewer")
    browser.open("runs")
    browser.shows("paste a token")


def test_the_command_opens_it_with_no_secret_in_the_process_list(own, chromium):
    opener = own.write_file("opener", '#!/bin/sh\necho "$1" >opened.new && mv opened.new opened')
    opener.chmod(0o700)
    own.command("dashboard", env={"BROWSER": opener})
    wait_for((own.folder / "opened").exists)
    path = (own.folder / "opened").read_text().strip()
    assert os.stat(path).st_mode & 0o077 == 0
    chromium.driver.get(f"file://{path}")
    chromium.shows("owner", ".person")


def test_a_log_grows_while_it_is_watched(own, browser):
    source = "import time\nfor n in range(6000):\n    print('line', n)\n    time.sleep(0.1)"
    [run] = own.submit(own.write(source), None, "--timeout", 600)
    browser.open(f"runs/{run}")
    browser.shows("line 0", ".log")
    browser.shows(f"line {browser.text('.log').count('line') + 1}", ".log")
    browser.press("Cancel run")
    browser.press("Stop it", "dialog")
    browser.shows("cancelled", ".heading")
    printed = own.one("result", run, status=1)["stdout"]
    wait_for(lambda: browser.text(".log") == printed)


def test_approving_a_promotion_and_quarantining_its_reflex(own, browser):
    name = own.candidate(f"{ECHO}\nclassification = 'auto-generated'")
    own.command("sandbox", "test", name)
    browser.open(f"reflexes/{name}")
    browser.press("verified")
    browser.press("Start promotion", "dialog")
    browser.shows("awaiting approval", ".heading")

    browser.press("Approvals", "nav")
    browser.press(name, "main")
    browser.shows(f"+{ECHO}", ".diff")
    browser.press("passed", ".stage")
    browser.shows("test_it", ".stage")
    browser.shows("def test_it", ".source")
    browser.press("Approve", "main")
    browser.type("t", Keys.TAB, "read it all", Keys.ENTER)
    browser.shows("promoted", ".heading")
    shown = own.one("show", name)
    assert (shown["state"], shown["classification"]) == ("verified", "trusted")

    browser.press(name, "main")
    browser.press("quarantined")
    browser.type("it smells", Keys.ENTER)
    browser.shows("quarantined", "[aria-pressed=true]")
    assert "it smells" in own.one("show", name)["quarantine_reason"]
    browser.press("verified")
    browser.press("Release", "dialog")
    browser.shows("verified", "[aria-pressed=true]")
    acts = "SELECT action, detail FROM report.audit WHERE reflex = %s AND actor > '' ORDER BY id"
    assert own.sql(acts, name)[1:3] == [("approve", "read it all"), ("quarantine", "it smells")]


@pytest.mark.long
def test_an_admin_overrules_a_rejected_patch(own, browser, tmp_path):
    patch = Repository(own, tmp_path, CALCULATOR, {"reruns": 0}).submit(BUG, "rejected")
    browser.open(f"patches/{patch['id']}")
    browser.shows("tests", ".stage[open] summary:has(.badge.bad) strong")
    browser.press("Overrule", "main")
    browser.type(Keys.ENTER)
    assert browser.script("return document.querySelector('dialog input').validity.valueMissing")
    browser.type(MARKUP, Keys.ENTER)
    browser.shows("accepted", ".heading")
    browser.shows(MARKUP, ".stage summary:has(.badge.bad)")
    assert "Overrule" not in browser.text(".heading")
    names = "return [...document.querySelectorAll('.stage strong')].map((it) => it.innerText)"
    assert browser.script(names) == [it["name"].replace("_", " ") for it in patch["checks"]]


def test_only_an_admin_is_offered_to_overrule_a_failed_promotion(own, browser):
    name = own.candidate(ECHO, "def test_it(): assert run()")
    promotion = own.promote(name, status=1)["id"]
    for person, is_offered in ((own.add_token("decider", "operator"), False), ({}, True)):
        browser.driver.get(own.one("dashboard", env=person)["url"])
        browser.shows("owner" if is_offered else "decider", ".person")
        browser.open(f"promotions/{promotion}")
        browser.shows("failed", ".heading")
        assert ("Overrule" in browser.text(".heading")) == is_offered
    browser.press("Overrule", "main")
    browser.type("t", Keys.TAB, "the test is wrong", Keys.ENTER)
    browser.shows("the test is wrong", ".stage summary:has(.badge.bad)")
    browser.shows("promoted", ".heading")
    assert own.one("show", name)["classification"] == "trusted"


def test_markup_is_text_on_every_page_wide_or_narrow(own, browser, tmp_path):
    source = f"def run(a=1):\n    print({MARKUP!r})  # \u202e\n    return [{MARKUP!r}, 2**70]"
    name = own.candidate(source, name=None, tags=f'"""{MARKUP}"""\n{TAGS}')
    run = own.run_named(name, [MARKUP])["id"]
    promotion = own.promote(name, status=3)["id"]
    own.command("approve", promotion)
    repository = Repository(own, tmp_path, CALCULATOR, {})
    repository.bot = "<b>bot"
    waiting = {**HARMLESS, "conftest.py": f"# {MARKUP}\n"}
    patch = repository.submit(waiting, "awaiting_approval")["id"]
    box = own.one("box", "create")["sandbox_id"]
    own.command("box", "code", box, f"print({MARKUP!r})")
    for page, words in {
        "residents": [box[:8]],
        f"residents/{box}": [MARKUP, "Memory"],
        "fleet": [name],
        "reflexes": [MARKUP],
        f"reflexes/{name}": [MARKUP, "⟨U+202E⟩"],
        f"runs/{run}": [f"{MARKUP}\n", str(2**70)],
        f"promotions/{promotion}": [f'+"""{MARKUP}', "⟨U+202E⟩"],
        "notifications": [MARKUP],
        "approvals": ["<b>bot"],
        "bots": ["<b>bot"],
        "bots/%3Cb%3Ebot": ["<b>bot", "roi_drop"],
        f"patches/{patch}": [f"+# {MARKUP}"],
    }.items():
        browser.open(page)
        for each in words:
            browser.shows(each)
        assert not browser.script("return document.querySelector('main :is(img, script, b)')")
        for width in (360, 1280):
            size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
            browser.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
            assert browser.script("return document.documentElement.scrollWidth") <= width, page
    browser.press("Deny", "main")
    browser.press("Deny", "dialog")
    browser.shows("rejected", ".heading")

    attempt = "try { document.body.innerHTML = '<b>' } catch (error) { return error.name }"
    assert browser.script(attempt) == "TypeError" and browser.errors()


def test_the_theme_is_kept(browser):
    colour = "return getComputedStyle(document.body).backgroundColor"
    before = browser.script(colour)
    browser.press("Theme")
    browser.driver.refresh()
    browser.shows("Workers")
    assert browser.script(colour) != before


def test_a_job_whose_tests_fail_shows_as_failed(own, browser):
    suite = own.one("sandbox", "test", own.candidate(ECHO, "def test_it(): assert run()"))
    browser.open(f"runs/{suite['id']}")
    browser.shows("1 of 1 tests did not pass")
    assert browser.text("main .badge.bad") == "failed" and not browser.text("main .badge.good")


def test_a_patchs_findings_are_in_its_diff_and_can_be_replayed_and_claimed(own, browser):
    patch = careless.patch(own)
    found = careless.finding(patch, "behaviour", "label")
    browser.open(f"patches/{patch['id']}")
    browser.shows(found["message"], ".diff")
    assert "strict" in browser.text(".facts")
    texts = "return [...document.querySelectorAll(arguments[0])].map((it) => it.textContent)"
    assert browser.script(texts, ".diff > .missed") == [
        "-    if count < 0:\n",
        '-        raise ValueError("negative")\n',
        "+" + careless.UNTESTED.replace("\x1b", "⟨U+001B⟩") + "\n",
    ]
    assert "+    cents = amount * 100\n" in browser.script(texts, ".diff > .survived")
    survivors = patch["checks"][-1]["evidence"]["survivors"]
    assert all(it["change"] in browser.text(".diff") for it in survivors)

    line_above = """
        let it = document.querySelectorAll('.finding').values()
            .find((each) => each.querySelector('strong').innerText === arguments[0]);
        it.id = 'it';
        while (it.tagName !== 'SPAN') it = it.previousSibling;
        return it.textContent"""
    source = careless.PATCH["shop.py"].splitlines()[found["line"] - 1]
    assert browser.script(line_above, f"Finding {found['number']}")[1:-1] == source.replace(
        "\x1b", "⟨U+001B⟩"
    )
    browser.press("Replay", "#it")
    browser.shows("reproduces", "#it [role=status]")
    browser.shows("<img src=x", "#it [role=status]")
    browser.press("If the change is meant", "#it")
    permissions = {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
    browser.driver.execute_cdp_cmd("Browser.grantPermissions", permissions)
    browser.press("Copy", "#it")
    browser.shows("Copied", "#it")
    assert browser.script("return navigator.clipboard.readText()") == found["test"]
    assert not browser.script("return document.querySelector('main img')")
    for width in (360, 1280):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        assert browser.script("return document.documentElement.scrollWidth") <= width


def test_a_promotions_finding_is_under_its_line(own, browser):
    promotion = careless.promotion(own)
    browser.open(f"promotions/{promotion['id']}")
    browser.shows("if count > 10", ".diff > span:has(+ .finding)")
    browser.press("Replay", ".finding")
    browser.shows("reproduces", ".finding [role=status]")
    own.command("deny", promotion["id"])


@pytest.mark.long
def test_landing_cancelling_and_reverting_a_patch(own, browser, new_project):
    shop = new_project(on=own)
    first = shop.judged(shop.send(change("a"), "--message", MARKUP))["id"]
    [second] = shop.accepted(change("a", "other"))
    browser.open(f"patches/{first}")
    browser.shows(shop.remote.tip()[:12])
    with shop.without_lander():
        browser.press("Land", ".heading")
        browser.press("Land", "dialog")
        browser.press("Cancel landing")
        browser.press("Take it out", "dialog")
        browser.shows("cancelled")
        shop.enqueue(first, second)
        browser.press("Landing", "nav")
        browser.shows("its turn to be tested")
        assert browser.text(".subject") == MARKUP

    shop.ended(second)
    browser.open(f"patches/{second}")
    browser.shows("parts/a", ".facts")
    browser.press(f"patch {first}", ".facts")
    browser.press("Revert", ".heading")
    browser.type("it was too soon", Keys.ENTER)
    wait_for(lambda: shop.landing(first, "revert"))
    commit = shop.ended(first, "revert")["commit"]
    browser.press("Landing", "nav")
    browser.shows("reverted")
    browser.shows(f"main is at {commit[:12]}")
