"""A MkDocs hook that brings the changelog and the examples, which lie outside docs/, into the site.

Links in the Markdown are written for the repository. Here they are turned into links within the site.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
EXAMPLES = [path.relative_to(ROOT).as_posix() for path in sorted(ROOT.glob("examples/*.py"))]
# Each such file's path in the repository, and its page in the site.
PAGE_OF_FILE = {"CHANGELOG.md": "changelog.md"} | {path: path.replace(".py", ".md") for path in EXAMPLES}
FILE_OF_PAGE = {page: path for path, page in PAGE_OF_FILE.items()}
LINK_TARGET = re.compile(r"(?<=\]\()[\w./-]+\.(?:md|py)(?=[#)])")


def on_config(config: MkDocsConfig) -> None:
    section = next(entry["Start"] for entry in config.nav if "Start" in entry)
    section.append({"Examples": [PAGE_OF_FILE[path] for path in EXAMPLES]})


def on_files(files: Files, config: MkDocsConfig) -> None:
    for path, page in PAGE_OF_FILE.items():
        text = (ROOT / path).read_text("utf-8")
        content = f"# {Path(path).name}\n\n```python\n{text}```\n" if path in EXAMPLES else text
        files.append(File.generated(config, page, content=content))


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    own_page = page.file.src_uri
    own_file = FILE_OF_PAGE.get(own_page, f"docs/{own_page}")

    def within_site(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(own_file), link[0]))
        target_page = PAGE_OF_FILE.get(target) or posixpath.relpath(target, "docs")
        return posixpath.relpath(target_page, posixpath.dirname(own_page) or ".")

    return LINK_TARGET.sub(within_site, markdown)
