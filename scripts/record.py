"""Records `redraft demo` from the real program, as the animation in the README.

Usage: record.py PATH_TO_REDRAFT OUTPUT.gif [dark|light]. It needs pyte, Pillow and the DejaVu Sans Mono font.
"""

import os
import pty
import select
import subprocess
import sys
import tempfile
import termios
import time

import pyte
from PIL import Image, ImageDraw, ImageFont

COLUMNS, ROWS, SECONDS_A_FRAME = 132, 28, 0.15
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 8
# Foreground and background.
PALETTES = {"dark": ("d5d9e0", "16181d"), "light": ("24292f", "ffffff")}
# Each step waits until the screen has shown its text for that many frames, and then types its keys.
DOWN = "\x1b[B"
STEPS = [
    ("Approve", 22, ""),
    *[("Approve", 1, DOWN)] * 2,
    ("Approve", 4, "c"),
    *[("enter keep", 1, word) for word in ("Give ", "the ", "4 ", "a ", "name")],
    ("enter keep", 4, "\r"),
    ("send 1 comment", 8, "r"),
    ("enter send", 3, "\r"),
    ("since last review", 8, "s"),
    ("Since the last review", 18, "y"),
    ("Applied", 16, ""),
]
FONTS = {False: ImageFont.truetype("DejaVuSansMono.ttf", 15), True: ImageFont.truetype("DejaVuSansMono-Bold.ttf", 15)}
# The monospaced font has no braille, which the spinner is made of.
BRAILLE = ImageFont.truetype("DejaVuSans.ttf", 14)


def picture(screen: pyte.Screen, palette: tuple[str, str]) -> Image.Image:
    def colour(name: str, default: str) -> str:
        return (
            f"#{default}"
            if name == "default"
            else name.removeprefix("bright")
            if name.isalpha() and not set(name) <= set("abcdef")
            else f"#{name}"
        )

    size = (screen.columns * CELL_WIDTH + 2 * MARGIN, screen.lines * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, f"#{palette[1]}")
    draw = ImageDraw.Draw(image)
    for row in range(screen.lines):
        for column in range(screen.columns):
            cell, x, y = screen.buffer[row][column], MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
            draw.rectangle((x, y, x + CELL_WIDTH, y + CELL_HEIGHT - 1), colour(cell.bg, palette[1]))
            font = BRAILLE if "\u2800" <= cell.data <= "\u28ff" else FONTS[cell.bold]
            draw.text((x, y), cell.data, colour(cell.fg, palette[0]), font)
    return image


def record(binary: str, palette: tuple[str, str], home: str) -> list[Image.Image]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    environment = {"HOME": home, "TERM": "xterm-256color", "COLORTERM": "truecolor", "PATH": os.defpath}
    demo = subprocess.Popen([binary, "demo"], stdin=theirs, stdout=theirs, env=environment, start_new_session=True)
    screen = pyte.Screen(COLUMNS, ROWS)
    stream, screens, waited = pyte.ByteStream(screen), [], 0
    steps = list(STEPS)
    while steps:
        deadline = time.monotonic() + SECONDS_A_FRAME
        while select.select([ours], [], [], max(0.002, deadline - time.monotonic()))[0]:
            output = os.read(ours, 1 << 16)
            stream.feed(output)
            if b"\x1b]11;?" in output:
                os.write(ours, f"\x1b]11;rgb:{palette[1][:2]}/{palette[1][2:4]}/{palette[1][4:]}\x07".encode())
        copy = pyte.Screen(COLUMNS, ROWS)
        for row, cells in screen.buffer.items():
            copy.buffer[row].update(cells)
        screens.append(copy)
        text, frames, keys = steps[0]
        waited = waited + 1 if text in "\n".join(screen.display) else 0
        if waited == frames:
            os.write(ours, keys.encode())
            steps, waited = steps[1:], 0
    demo.terminate()
    demo.wait()
    return [picture(each, palette) for each in screens]


def main() -> None:
    binary, output, *theme = sys.argv[1:]
    with tempfile.TemporaryDirectory() as home:
        frames = record(binary, PALETTES[theme[0] if theme else "dark"], home)
    # One palette for all frames, so that only what changes is stored.
    colours = frames[len(frames) // 2].copy()
    colours.paste(frames[-1].crop((0, 0, colours.width // 3, colours.height)))
    shared = colours.quantize(128)
    first, *rest = (frame.quantize(palette=shared, dither=Image.Dither.NONE) for frame in frames)
    first.save(output, save_all=True, append_images=rest, duration=int(SECONDS_A_FRAME * 1000), loop=0)


if __name__ == "__main__":
    main()
