"""The chart of docs/performance.md: CPU for a posting, as bars on one linear scale."""

FORMS = {
    "avro": "Avro changes",
    "json": "JSON changes",
    "documents": "Whole documents",
    "debezium": "Debezium",
}
PROGRAMS = {
    "copy": ("plain copy", "#9aa4ae"),
    "deltaq": ("deltaq", "#1f6feb"),
    "unstaged": ("Kafka Streams, no staging", "#f0b27a"),
    "queued": ("Kafka Streams", "#d9730d"),
}
WIDTH, BARS_START, BARS_WIDTH, LINE = 720, 190, 470, 20


def draw(groups):
    """`groups` has, for each form, each program's microseconds."""
    scale = BARS_WIDTH / max(max(figures.values()) for figures in groups.values())
    parts, y = ['<text x="10" y="22" font-size="15">CPU for a posting, in µs: less is better</text>'], 30
    for form, figures in groups.items():
        y += LINE + 4
        parts.append(f'<text x="10" y="{y}" font-weight="bold">{FORMS[form]}</text>')
        for program, (label, colour) in PROGRAMS.items():
            y += LINE
            width = figures[program] * scale
            parts += [
                f'<text x="{BARS_START - 8}" y="{y}" text-anchor="end">{label}</text>',
                f'<rect x="{BARS_START}" y="{y - 12}" width="{width:.0f}" height="15" fill="{colour}"/>',
                f'<text x="{BARS_START + width + 6:.0f}" y="{y}">{figures[program]:.1f}</text>',
            ]
    size = f'width="{WIDTH}" height="{y + LINE}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
