"""A MkDocs hook that makes the reference: a page for each public module, with every name that it exports.

The source is read and never imported, so the site builds without the extension or any optional library.
"""

import json
from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

SOURCE = Path(__file__).parents[2] / "python"
INDEX = "reference.md"

# Each page's title, and the modules whose names it shows.
PAGES = {
    "Studies and trials": [],
    "Spaces": [],
    "Arrays and kernels": [],
    "Samplers": ["samplers"],
    "Writing a sampler": ["samplers.base"],
    "Stoppers": ["stoppers"],
    "Presets": ["presets"],
    "Reports and figures": ["report"],
    "Tables": ["tables"],
    "Stores": ["storage"],
    "Framework callbacks": [
        "integrations.lightning",
        "integrations.transformers",
        "integrations.lightgbm",
        "integrations.xgboost",
    ],
    "Other libraries": ["integrations"],
    "Clusters": ["integrations.ray", "integrations.slurm"],
    "The step-size controller": ["control", "control.lightning", "control.transformers"],
    "Lookup benchmarks": ["benchmarks"],
    "Errors": ["errors"],
}
# The names of `paretune` itself go to a page by the subpackage that defines them.
PAGE_OF_ORIGIN = {"study": "Studies and trials", "history": "Studies and trials", "space": "Spaces"}
DEFAULT_PAGE = "Arrays and kernels"
# Users meet these as results, and never import them.
RETURNED_TYPES = {"Studies and trials": ["paretune.history.Trials"]}
# The base classes of these are internal, so their members are shown as the class's own.
SHOWN_WITH_INHERITED = {"paretune.Study", "paretune.control.StepSizeController"}
# Users never call the constructors of these, so their arguments are not shown.
MADE_BY_PARETUNE = {
    "paretune.Batch",
    "paretune.MinimizeResult",
    "paretune.Trial",
    "paretune.benchmarks.Comparison",
    "paretune.history.Trials",
    "paretune.presets.Preset",
    "paretune.samplers.base.Problem",
}


def path_of(title: str) -> str:
    return f"reference/{title.lower().replace(' ', '-')}.md"


def public_names(module: griffe.Module) -> list[str]:
    """Return `__all__`, or else the classes defined here and the names imported from submodules."""
    if module.exports is not None:
        names = [str(name) for name in module.exports]
    else:
        names = [
            name
            for name, member in module.members.items()
            if (member.target_path.startswith(f"{module.path}.") if member.is_alias else member.is_class)
        ]
    return [name for name in names if not name.startswith("_") and not module[name].is_module]


def names_by_page() -> dict[str, list[str]]:
    """Return the full names that each page shows. An object with two public names is shown once."""
    package = griffe.load("paretune", search_paths=[SOURCE], allow_inspection=False)
    pages: dict[str, list[str]] = {title: [] for title in PAGES}
    shown = set()

    def add(title: str, module: griffe.Module, name: str) -> None:
        if (origin := module[name].canonical_path) not in shown:
            shown.add(origin)
            pages[title].append(f"{module.path}.{name}")

    for title, modules in PAGES.items():
        for module in (package[path] for path in modules):
            for name in public_names(module):
                add(title, module, name)
    for name in public_names(package):
        subpackage = package[name].canonical_path.split(".")[1]
        add(PAGE_OF_ORIGIN.get(subpackage, DEFAULT_PAGE), package, name)
    return {
        title: sorted(names, key=_reading_order) + RETURNED_TYPES.get(title, [])
        for title, names in pages.items()
    }


def _reading_order(name: str) -> tuple[bool, str]:
    return name not in SHOWN_WITH_INHERITED, name.lower()


def _page_text(title: str, names: list[str]) -> str:
    return "\n\n".join([f"# {title}", *map(_entry, names)])


def _entry(name: str) -> str:
    options = {
        "inherited_members": name in SHOWN_WITH_INHERITED,
        "merge_init_into_class": name not in MADE_BY_PARETUNE,
    }
    return f"::: {name}\n    options: {json.dumps(options)}"


def _index_table(pages: dict[str, list[str]]) -> str:
    rows = ["| Page | Names |", "|---|---|"]
    for title, names in pages.items():
        links = ", ".join(f"[`{name.removeprefix('paretune.')}`][{name}]" for name in names)
        rows.append(f"| [{title}]({path_of(title)}) | {links} |")
    return "\n".join(rows)


def on_config(config: MkDocsConfig) -> None:
    config.extra["reference"] = names_by_page()
    section = next(entry["Reference"] for entry in config.nav if "Reference" in entry)
    section += [{title: path_of(title)} for title in PAGES]


def on_files(files: Files, config: MkDocsConfig) -> None:
    for title, names in config.extra["reference"].items():
        files.append(File.generated(config, path_of(title), content=_page_text(title, names)))


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if page.file.src_uri != INDEX:
        return markdown
    return f"{markdown}\n\n## Every name\n\n{_index_table(config.extra['reference'])}\n"
