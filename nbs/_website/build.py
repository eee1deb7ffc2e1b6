"""Build the website into _docs/. `make docs` fetches the tools and runs this.

Arguments, if any, are patterns such as 'core/0*': only those pages are built, with the landing page.
"""

import os
import re
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import yaml
from nbdev.quarto_render import render_quarto
from pages import write_page

ROOT = Path(__file__).resolve().parents[2]
NBS, STAGE, SITE, ASSETS = ROOT / "nbs", ROOT / "_proc", ROOT / "_docs", ROOT / ".tools" / "assets"
WORKERS = min(4, os.cpu_count() or 1)

# The sidebar. A string is a pattern, whose pages come in order of file name; a dict holds titled sections.
OUTLINE = [
    "index.ipynb",
    {
        "Guides": [f"guides/{name}*" for name in ("0", "files", "command", "forecast", "large", "cambridge", "")],
        "Derivation": ["core/[01]*"],
        "The paper": ["paper/*"],
        "Extensions": ["core/[2-9]*", "search/*"],
        "Evidence": ["evidence/*"],
        "Library": [
            {
                "Data": ["data/*"],
                "Data sets": ["datasets/*"],
                "Estimators": ["estimators/*"],
                "Plots": ["plots/*"],
                "Widgets": ["widgets/*"],
                "Command line and report": ["front/*"],
            }
        ],
    },
    "reference.ipynb",
    "contributing.md",
]

# Quarto loads require.js, jQuery and the widget manager from a CDN. The manager's plain bundle needs neither helper.
CDN_HELPERS = re.compile(
    r'<script src="https://[^"]*/(?:require|jquery)\.min\.js"[^>]*></script>'
    r"|<script[^>]*>define\('jquery'.*?</script>"
)
CDN_WIDGETS = re.compile(r'<script src="https://[^"]*/embed-amd\.js"[^>]*></script>')
# A browser may break the line after a formula, and strand its punctuation on the next.
PUNCTUATED_MATHS = re.compile(r'(<span class="math inline">[^<]*)</span>([.,;:])')


def sidebar(outline: list, unplaced: list[Path]) -> list:
    """Quarto's sidebar entries for an outline. Each page that finds a place is taken out of `unplaced`."""
    entries: list = []
    for item in outline:
        if isinstance(item, dict):
            sections = ({"section": title, "contents": sidebar(inner, unplaced)} for title, inner in item.items())
            entries += [section for section in sections if section["contents"]]
        else:
            for page in [page for page in unplaced if Path("/", page).match(f"/{item}")]:
                unplaced.remove(page)
                entries.append({"text": "Overview", "href": item} if item == "index.ipynb" else page.as_posix())
    return entries


def stage(patterns: list[str]) -> None:
    """Lay out the Quarto project in _proc/."""
    shutil.rmtree(STAGE, ignore_errors=True)
    shutil.copytree(NBS, STAGE, ignore=shutil.ignore_patterns("*.ipynb", "*.py", ".*", "__pycache__"))
    shutil.copy(ROOT / "CONTRIBUTING.md", STAGE / "contributing.md")
    found = {path.relative_to(NBS) for pattern in ["index*", *patterns] for path in NBS.glob(pattern)}
    pages = sorted(page for page in found if page.suffix == ".ipynb" and not any(p[0] in "._" for p in page.parts))
    unplaced = [*pages, Path("contributing.md")]
    contents = sidebar(OUTLINE, unplaced)
    if unplaced:
        sys.exit(f"No section of OUTLINE in {__file__} takes {', '.join(map(str, unplaced))}.")
    (STAGE / "sidebar.yml").write_text(yaml.safe_dump({"website": {"sidebar": {"contents": contents}}}))
    with ProcessPoolExecutor(WORKERS) as pool:
        list(pool.map(write_page, [NBS / page for page in pages], [STAGE / page for page in pages]))


def finish_pages() -> None:
    """Copy KaTeX and the widget manager into the site, point each page at them, and mend its punctuation."""
    shutil.copytree(ASSETS, SITE / "assets")
    for page in SITE.rglob("*.html"):
        assets = Path(os.path.relpath(SITE / "assets", page.parent)).as_posix()
        html = CDN_HELPERS.sub("", page.read_text(encoding="utf-8"))
        html = CDN_WIDGETS.sub(f'<script src="{assets}/widgets/embed.js"></script>', html)
        html = PUNCTUATED_MATHS.sub(r"\1\\text{\2}</span>", html)
        page.write_text(html, encoding="utf-8")


if __name__ == "__main__":
    stage(sys.argv[1:] or ["**/*.ipynb"])
    shutil.rmtree(SITE, ignore_errors=True)
    render_quarto(STAGE, STAGE / "_docs", n_workers=WORKERS)
    shutil.move(STAGE / "_docs", SITE)
    finish_pages()
    print(f"The site is in {SITE}. Read it with: python3 -m http.server --bind 127.0.0.1 -d _docs")
