"""Gradio's theme in the report's colours, with system fonts so that nothing is fetched."""

from pathlib import Path

import gradio as gr

from alf_surg.report.html import TEMPLATES

STATIC = Path(__file__).with_name("static")
# Each is `(light, dark)`, as in the report's parts.css.
PAPER, CARD, WASH = ("#f6f7f8", "#11161a"), ("#ffffff", "#182025"), ("#f0f3f5", "#212b31")
LINE, INK, QUIET = ("#e1e6e9", "#2b363d"), ("#1b262c", "#e4eaed"), ("#5c6b73", "#97a6ae")
COLOURS = {
    "body_background_fill": PAPER,
    "background_fill_primary": CARD,
    "background_fill_secondary": WASH,
    "block_background_fill": CARD,
    "block_label_background_fill": CARD,
    "input_background_fill": WASH,
    "checkbox_background_color": WASH,
    "border_color_primary": LINE,
    "block_border_color": LINE,
    "body_text_color": INK,
    "block_title_text_color": INK,
    "block_label_text_color": INK,
    "body_text_color_subdued": QUIET,
    "block_info_text_color": QUIET,
    "button_primary_background_fill": ("#0f766e", "#5fd0c2"),
    "button_primary_background_fill_hover": ("#115e59", "#86e0d5"),
    "button_primary_text_color": ("#ffffff", "#11161a"),
    "button_secondary_background_fill": CARD,
    "button_secondary_background_fill_hover": WASH,
    "button_secondary_border_color": LINE,
    "button_secondary_text_color": INK,
}


def theme() -> gr.themes.Base:
    fonts = [gr.themes.Font(name) for name in ("system-ui", "Segoe UI", "Roboto", "sans-serif")]
    base = gr.themes.Base(
        primary_hue="teal",
        secondary_hue="teal",
        neutral_hue="slate",
        radius_size="lg",
        font=fonts,
        font_mono=[gr.themes.Font("monospace")],
    )
    settings = {name: light for name, (light, _) in COLOURS.items()}
    settings |= {f"{name}_dark": dark for name, (_, dark) in COLOURS.items()}
    settings |= {"button_border_width": "1px", "button_border_width_dark": "1px", "button_large_text_size": "15px"}
    return base.set(**settings, input_radius="8px", checkbox_border_radius="4px")


def styles() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in (TEMPLATES / "parts.css", STATIC / "app.css"))
