"""A Markdown extension that turns $$ equations into MathML, which browsers draw with no script."""

import re

from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor
from math_core import LatexToMathML

EQUATION = re.compile(r"^\$\$(.+?)\$\$$", re.DOTALL | re.MULTILINE)


class Equations(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        def stashed(match: re.Match[str]) -> str:
            mathml = LatexToMathML().convert_with_local_state(match[1], displaystyle=True)
            return self.md.htmlStash.store(f'<div class="equation">{mathml}</div>')

        return EQUATION.sub(stashed, "\n".join(lines)).split("\n")


class EquationsExtension(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.preprocessors.register(Equations(md), "equations", 22)  # After fenced code, at 25.


def makeExtension() -> Extension:
    return EquationsExtension()
