"""What Zensical lets pass: incomplete docstrings, gaps in the reference, and links to other files.

Run from the repository's root, after the build. It lists every fault, and fails if there is one.
"""

import logging
import re
import sys
import tomllib
from collections.abc import Iterator
from os.path import relpath
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import griffe

PROJECT = tomllib.loads(Path("zensical.toml").read_text("utf-8"))["project"]
HANDLER = PROJECT["plugins"]["mkdocstrings"]["handlers"]["python"]
SITE = Path(PROJECT["site_dir"])
PUBLIC_MODULES = ("xsmooth", "xsmooth.sklearn")
#: An entry of the reference. One that hides its constructor is a result, which users only receive.
ENTRY = re.compile(r"^::: (\S+)(\n +options: \{merge_init_into_class: false\})?", re.MULTILINE)


def link_faults(pages: dict[Path, str]) -> Iterator[str]:
    faults: dict[str, Path] = {}  # Each once, as a wrong link in the nav is on every page.
    for page, html in sorted(pages.items()):
        for tag, link in re.findall(r'<(\w+)[^<>]* (?:href|src)="([^"]+)"', html):
            url = urlsplit(link)
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            if url.scheme or url.netloc:
                if tag != "a":
                    faults[f"fetches {link} from a third party"] = page
            elif not target.is_file() and not (target / "index.html").is_file():
                faults[f"links to {relpath(target, SITE)}, which is not in the site"] = page
            elif url.fragment and f' id="{unquote(url.fragment)}"' not in pages.get(target, ""):
                faults[f"links to {link}, whose anchor does not exist"] = page
    yield from (f"{relpath(page)}: {fault}" for fault, page in faults.items())
    for source in Path("docs").rglob("*.md"):
        if repr(source.as_posix()) not in repr(PROJECT["nav"]):
            yield f"{source}: is not in the nav of zensical.toml"


def sections(item: Any) -> dict[str, Any]:
    """By title. Those that Griffe has no type for, such as References, come as admonitions."""
    parsed = item.docstring.parse("numpy") if item.docstring else []
    return {(each.title or each.kind.value).title(): each.value for each in parsed}


def named(item: Any, *titles: str) -> set[str]:
    found = sections(item)
    names = " ".join(each.name for title in titles for each in found.get(title, ()))
    return set(re.findall(r"\w+", names))  # As in `lower, upper` and `**options`.


def parameters(item: Any) -> set[str]:
    return {each.name for each in getattr(item, "parameters", ())} - {"self", "cls"}


def docstring_faults(item: Any, *, constructed: bool, exported: bool) -> Iterator[str]:
    if not item.docstring:
        yield "has no docstring"
        return
    found = sections(item)
    needed = ["Examples"] if exported else []
    if constructed and parameters(item):
        needed.append("Parameters")
    if item.is_function and str(item.returns) != "None" and "Yields" not in found:
        needed.append("Returns")
    if item.is_class and "xsmooth.method.Method" in [each.path for each in item.mro()]:
        needed.append("References")
    if missing := [title for title in needed if title not in found]:
        yield f"lacks {', '.join(missing)}"
    if "Parameters" in found and (left := parameters(item) - named(item, "Parameters")):
        yield f"leaves out the parameters {', '.join(sorted(left))}"


def parameter_faults(item: Any) -> Iterator[str]:
    if unknown := named(item, "Parameters") - parameters(item):
        yield f"documents parameters that do not exist: {', '.join(sorted(unknown))}"
    # NumPy's style takes the first of {a, b} for the default, and the site shows it as such.
    text = item.docstring.value if item.docstring else ""
    for name, first in re.findall(r"^(\w+) : \{([^,}]+).*\}$", text, re.MULTILINE):
        default = item.parameters[name].default if name in parameters(item) else first
        if str(default).strip("'\"") != first.strip("'\""):
            yield f"lists {first} first for {name}, but its default is {default}"


def member_faults(name: str, owner: Any, anchors: set[str]) -> Iterator[tuple[Any, str]]:
    described = set().union(*(named(e, "Parameters", "Attributes") for e in (owner, *owner.mro())))
    for key, member in owner.all_members.items():
        if key.startswith("_"):
            continue
        if not member.docstring and key not in described:
            yield member, "has no docstring"
        elif member.docstring and name in anchors and f"{name}.{key}" not in anchors:
            yield member, f"is missing from the reference of {name}"
        yield from ((member, fault) for fault in parameter_faults(member))


def resolved(item: Any) -> Any:
    return item.final_target if item.is_alias else item


def reference_faults(anchors: set[str]) -> Iterator[tuple[Any, str]]:
    # Read as the site reads it.
    extensions = griffe.load_extensions(*HANDLER["options"]["extensions"])
    loader = griffe.GriffeLoader(extensions=extensions, search_paths=HANDLER["paths"])
    for package in (*HANDLER["options"]["preload_modules"], "xsmooth"):
        loader.load(package)
    code = loader.modules_collection
    exported = {f"{module}.{name}" for module in PUBLIC_MODULES for name in code[module].exports}
    text = "\n".join(each.read_text("utf-8") for each in Path("docs/reference").glob("*.md"))
    is_result = {name: bool(hidden) for name, hidden in ENTRY.findall(text)}
    shown = {resolved(code[name]).path for name in is_result}

    for name in sorted({*exported, *is_result}):
        item = resolved(code[name])
        faults = [
            *docstring_faults(item, constructed=not is_result.get(name), exported=name in exported),
            *parameter_faults(item),
        ]
        if name not in anchors:
            faults.append("is missing from the reference")
        if item.is_class:
            yield from member_faults(name, item, anchors)
        elif isinstance(result := getattr(item, "returns", None), griffe.ExprName):
            path = result.canonical_path
            if path.startswith("xsmooth.") and resolved(code[path]).path not in shown:
                faults.append(f"returns {path}, which is missing from the reference")
        yield from ((item, fault) for fault in faults)


def main() -> int:
    logging.getLogger("griffe").setLevel(logging.ERROR)  # The build has shown its warnings.
    # The page for a missing address may be served from any depth, so its links are absolute.
    built = [each.resolve() for each in SITE.rglob("*.html") if each.name != "404.html"]
    pages = {each: each.read_text("utf-8") for each in built}
    anchors = {each for html in pages.values() for each in re.findall(r' id="([^"]+)"', html)}
    faults = set(link_faults(pages))
    for member, fault in reference_faults(anchors):
        item = resolved(member)
        name = item.path.removeprefix(f"{item.module.path}.")
        faults.add(f"{item.relative_filepath}:{item.lineno}: {name} {fault}")
    print(*sorted(faults), f"Faults in links and docstrings: {len(faults)}", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
