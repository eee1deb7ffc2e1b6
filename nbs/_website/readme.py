"""Export README.md and its figure from the landing page's stored cells. `make export` runs this."""

import base64
import re
from pathlib import Path

from fastcore.nbio import read_nb

ROOT = Path(__file__).resolve().parents[2]
FIGURE = "nbs/_website/readme.png"


def export(root: Path = ROOT) -> None:
    """Write the README under `root`. Links are made to work from there."""
    parts = ["<!-- Exported from nbs/index.ipynb by `make export`. Edit the notebook. -->"]
    for cell in read_nb(root / "nbs" / "index.ipynb").cells:
        if cell.cell_type == "markdown":
            text = re.sub(r"\]\(([\w/]+\.ipynb)", r"](nbs/\1", cell.source)
            parts.append(text.replace("](contributing.md)", "](CONTRIBUTING.md)"))
        elif caption := re.search(r'#\| fig-alt: "(.*)"', cell.source):
            (root / FIGURE).write_bytes(base64.b64decode("".join(cell.outputs[0]["data"]["image/png"])))
            parts.append(f'<img src="{FIGURE}" alt="{caption[1]}" width="560">')
        elif not cell.source.startswith("#| hide"):
            parts.append(f"```python\n{cell.source}\n```")
            parts += [f"```\n{''.join(output['text']).rstrip()}\n```" for output in cell.outputs]
    (root / "README.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    export()
