"""How numbers and names are spelt in text and in LaTeX."""

import math
import re
import textwrap
import unicodedata

SMALLEST_PVALUE_SHOWN = 1e-4

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r'\texttt{"}', "`": r"\textasciigrave{}"}
    # After a line break, LaTeX would take these for the break's own arguments.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)


def format_number(value: float) -> str:
    return f"{value + 0.0:#.4g}".removesuffix(".") if value else "0"


def format_ratio(value: float) -> str:
    """A ratio for one small unit is close to 1, and needs more decimals to show its effect at all."""
    distance = abs(value - 1)
    return f"{value:.{1 - math.floor(math.log10(distance))}f}" if 1e-12 < distance < 1e-3 else format_number(value)


def format_pvalue(value: float) -> str:
    return f"<{SMALLEST_PVALUE_SHOWN:.4f}" if value < SMALLEST_PVALUE_SHOWN else f"{value:.4f}"


def visible(text: str) -> str:
    """Spell out control characters, which would break a row or steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def display_width(text: str) -> int:
    return sum((unicodedata.east_asian_width(each) in "WF") + (not unicodedata.combining(each)) for each in text)


def wrapped(notes: tuple[str, ...], width: int) -> list[str]:
    return [line for note in notes for line in textwrap.wrap(note, width, break_on_hyphens=False)]


def latex_text(text: str) -> str:
    return re.sub(r"([-',])(?=\1)", r"\1{}", text.translate(_LATEX))  # doubled, these would merge into one glyph


def latex_number(text: str) -> str:
    if text == "nan":
        return "--"
    text = re.sub(r"e([+-]\d+)", lambda match: rf" \times 10^{{{int(match[1])}}}", text)
    return "$" + text.replace("inf", r"\infty") + "$"
