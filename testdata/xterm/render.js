// Reads cases as JSON lines, and writes what xterm.js shows at the end of each.
const { Terminal } = require("@xterm/headless");
const { Unicode11Addon } = require("@xterm/addon-unicode11");

const ATTRIBUTES = ["Bold", "Dim", "Italic", "Underline", "Inverse", "Invisible", "Strikethrough"];

function colour(cell, side) {
  if (cell[`is${side}Default`]()) return "";
  const value = cell[`get${side}Color`]();
  return cell[`is${side}RGB`]() ? "#" + value.toString(16).padStart(6, "0") : value;
}

function styleRuns(line, columns) {
  const runs = [];
  let last = ",,";
  for (let x = 0; x < columns; x++) {
    const cell = line.getCell(x);
    const attributes = ATTRIBUTES.map((name, index) => (cell[`is${name}`]() ? index : "")).join("");
    const style = `${colour(cell, "Fg")},${colour(cell, "Bg")},${attributes}`;
    if (style !== last) runs.push(`${x}:${style}`);
    last = style;
  }
  return runs.join(" ");
}

function render({ size, steps }) {
  const terminal = new Terminal({ cols: size[0], rows: size[1], scrollback: 500, allowProposedApi: true, logLevel: "off" });
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = "11";
  for (const step of steps) {
    if (typeof step === "string") terminal._core.writeSync(step);
    else terminal.resize(...step);
  }
  const buffer = terminal.buffer.active;
  const lines = Array.from({ length: buffer.baseY + terminal.rows }, (_, y) => buffer.getLine(y));
  const shown = {
    rows: lines.map((line) => line.translateToString(false, 0, terminal.cols).replace(/ +$/, "")),
    wrapped: lines.flatMap((line, y) => (line.isWrapped ? [y] : [])),
    styles: lines.map((line) => styleRuns(line, terminal.cols)),
    cursor: [buffer.cursorX, buffer.cursorY],
  };
  terminal.dispose();
  return shown;
}

for (const line of require("fs").readFileSync(0, "utf8").split("\n").filter(Boolean)) {
  let shown = null;
  try {
    shown = render(JSON.parse(line));
  } catch (error) {
    if (!(error instanceof TypeError)) throw error; // xterm.js itself fails on a few cases
  }
  console.log(JSON.stringify(shown));
}
