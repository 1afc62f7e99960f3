"""What the page shows, as a person would read it off."""

import re

from benchmarks.browser import button, wait_until_ready
from teamwire.console.page.readings import words

_CELLS = """table => [...table.querySelectorAll("tr")].map(row =>
    [...row.children].map(cell => [...cell.childNodes].map(part => part.textContent.trim())))"""


def ready(page, speed="100"):
    wait_until_ready(page)
    button(page, speed).click()
    return page


def commands(page):
    """Each command that a paused view shows, with the digest that it promises."""
    digests = re.findall(r"digest (\w+)", page.locator(".repeat").inner_text())
    return list(zip(page.locator(".command code").all_text_contents(), digests, strict=True))


def table(page, selector):
    """Rows of cells, each of which is its text and then its note, if it has one."""
    rows = page.locator(selector).first.evaluate(_CELLS)
    return [[[*filter(None, cell), "", ""][:2] for cell in row] for row in rows]


def results(page):
    """The whole mission, and then its segments, latest first: cells by heading."""
    headers, *rows = table(page, ".segments")
    return [{header[0]: cell for header, cell in zip(headers, row, strict=True)} for row in rows]


def shown_segments(page, measures):
    """Oldest first: the steps, and each measure's actual value and predicted mean."""
    return [
        (
            row[""][1],
            {name: row[each.label][0] for name, each in measures.items()},
            {name: row[each.label][1].partition(" ")[0] for name, each in measures.items()},
        )
        for row in reversed(results(page)[1:])
    ]


def printed_segments(printed, measures):
    """The same, from a command's JSON."""
    return [
        (
            "steps {:,}–{:,}".format(each["measured"][0], each["stop"] - 1)
            + "*" * (not each["settled"]),
            {name: words.number(each["actual"][name]) for name in measures},
            {
                name: words.number(each["predicted"][name]["mean"]) if each["predicted"] else ""
                for name in measures
            },
        )
        for each in printed["scenario"]["segments"]
    ]


def events(page):
    """Oldest first: the step, the label, and what it changed."""
    rows = reversed(table(page, ".events"))
    return [(int(re.sub(r"\D", "", step[0])), *what) for _, what, step in rows]


def download(page, item, file):
    button(page, "Recording").click()
    with page.expect_download() as saved:
        page.get_by_text(item).click()
    saved.value.save_as(file)
    page.get_by_text(item).wait_for(state="hidden")
    return file


def click_field(page, side, x, y):
    canvas = page.locator("canvas.field").nth(side)
    box = canvas.bounding_box()
    canvas.click(position={"x": box["width"] * x / 150, "y": box["height"] * (1 - y / 150)})
