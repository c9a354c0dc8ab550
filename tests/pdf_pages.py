"""Build PDFs from positioned text and rules. Coordinates are in points from the top left corner."""

import math
import re
import textwrap

PAGE_HEIGHT = 792
FONTS = {"regular": "Helvetica", "bold": "Helvetica-Bold", "code": "Courier"}
PEARS = (
    "Pears are picked while they are still hard and are carried to the shed on the same day, where they rest on "
    "slatted racks for six weeks or until the neck yields to a thumb. The sheds are aired at dawn and closed again "
    "before noon, and the floor is kept damp through the whole autumn."
)
APPLES = (
    "Apples need none of this care, since they ripen on the tree and keep well in plain wooden bins stacked four "
    "high along the north wall. Only the russets are wrapped, each in a square of paper, and they are the last to "
    "be sold, usually in the second half of April when prices are highest."
)


def draw_text(x, y, *runs, size=10, font="regular", angle=0):
    """Each of `runs` is a string, or a pair of a string and its rise for a superscript or subscript."""
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    operators = [f"BT {cosine:.4f} {sine:.4f} {-sine:.4f} {cosine:.4f} {x} {PAGE_HEIGHT - y} Tm"]
    for run in runs:
        text, rise = (run, 0) if isinstance(run, str) else run
        escaped = re.sub(r"[()\\]", r"\\\g<0>", text)
        operators.append(f"/{font} {size * (0.7 if rise else 1)} Tf {rise} Ts ({escaped}) Tj")
    return " ".join([*operators, "0 Ts ET"])


def draw_lines(x, y, lines, **options):
    return [draw_text(x, y + 12 * index, line, **options) for index, line in enumerate(lines)]


def draw_paragraph(x, y, text, width=95, **options):
    return draw_lines(x, y, textwrap.wrap(text, width), **options)


def draw_rule(x1, y1, x2, y2):
    return f"0.5 w {x1} {PAGE_HEIGHT - y1} m {x2} {PAGE_HEIGHT - y2} l S"


def draw_cells(columns, y, rows, pitch=14):
    return [
        draw_text(x, y + pitch * index, cell)
        for index, row in enumerate(rows)
        for x, cell in zip(columns, row, strict=True)
        if cell
    ]


def build_document(*pages):
    """Each of `pages` is a list of the results of the drawing functions."""
    fonts = "".join(
        f"/{name}<</Type/Font/Subtype/Type1/BaseFont/{base}/Encoding/WinAnsiEncoding>>"
        for name, base in FONTS.items()
    )
    references = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{references}]/Count {len(pages)}>>"]
    for page in pages:
        content = "\n".join(page)
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 {PAGE_HEIGHT}]/Resources<</Font<<{fonts}>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(content)}>>stream\n{content}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode("cp1252")
