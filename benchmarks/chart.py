"""Grouped horizontal bar charts with a shared scale, as SVG."""

from html import escape

_WIDTH, _LEFT_MARGIN, _ROW_HEIGHT = 720, 190, 24


def render_bar_chart(title, groups):
    """`groups` maps a heading to its bar values by name. The bars of lsearch are highlighted."""
    scale = (_WIDTH - _LEFT_MARGIN - 60) / max(value for bars in groups.values() for value in bars.values())
    y = 30
    parts = [f'<text x="16" y="{y}" font-size="17" font-weight="bold">{escape(title)}</text>']
    for heading, bars in groups.items():
        y += _ROW_HEIGHT + 12
        parts.append(f'<text x="16" y="{y}" font-weight="bold">{escape(heading)}</text>')
        for name, value in bars.items():
            y += _ROW_HEIGHT
            length, colour = value * scale, "#1f6feb" if name.startswith("lsearch") else "#9aa4af"
            parts += [
                f'<text x="{_LEFT_MARGIN - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{_LEFT_MARGIN}" y="{y - 14}" width="{length:.0f}" height="18" fill="{colour}"/>',
                f'<text x="{_LEFT_MARGIN + length + 6:.0f}" y="{y}">{value:.1f}</text>',
            ]
    size_attributes = f'width="{_WIDTH}" height="{y + 20}"'
    opening_tag = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size_attributes} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening_tag, f'<rect {size_attributes} fill="white"/>', *parts, "</svg>\n"])
