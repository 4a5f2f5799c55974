"""The manual's pages, and the code in them."""

import re

from emulator import ROOT

PAGES = sorted((ROOT / "docs").glob("*.md"))


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M)
