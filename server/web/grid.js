// The grid view: one call, cell by cell.
import { legend } from "./board.js";
import { Layer } from "./call.js";
import { choice, field, group, row } from "./controls.js";
import { button, card, el, head, hint, replace, table } from "./dom.js";
import { fallBack } from "./fallback.js";
import {
  channelFields,
  dialectField,
  numberFields,
  opField,
  paddingFields,
  windowFields,
} from "./fields.js";
import { readLine } from "./line.js";
import { times, typeset } from "./numbers.js";
import { portsCard } from "./ports.js";
import { PRESETS } from "./presets.js";
import { Scene, compute, sidesOf } from "./scene.js";
import { WORDS } from "./settings.js";
import { Spread } from "./spread.js";
import { reset, state } from "./state.js";

/** @typedef {import("./tensors.js").Place} Place */

const STEP_MS = 600;

function presetField() {
  const options = ["Choose one...", ...Object.keys(PRESETS)].map((name) => el("option", {}, name));
  const select = el("select", { "aria-label": "Example" }, ...options);
  let isChoosing = false;
  select.addEventListener("change", () => {
    isChoosing = true;
    reset(PRESETS[select.value] || {});
    isChoosing = false;
  });
  return field([row("Example", select)], () => {
    if (!isChoosing) select.selectedIndex = 0;
  });
}

/** @param {Record<string, string[]>} formula */
function formulaCard(formula) {
  const columns = Object.entries(formula).map(([axis, steps]) =>
    el("div", {}, el("h3", {}, axis), ...steps.map((step) => el("p", {}, typeset(step)))),
  );
  return card("How the sizes come about", el("div", { class: "formula" }, ...columns));
}

/**
 * The sizes alone, for a line of code that the grid cannot draw.
 * @param {Awaited<ReturnType<typeof readLine>>} read
 */
function sizesCard({ reading, call, real: { output, padding } }) {
  const keys = /** @type {const} */ ([
    "input",
    "kernel",
    "stride",
    "dilation",
    "before",
    "after",
    "output",
  ]);
  const axes = padding ? padding.axes : [];
  const rows = axes.map((axis) => [axis.name, ...keys.map((key) => String(axis[key]))]);
  return el(
    "section",
    { class: "card" },
    head(
      `${reading.op} in ${WORDS.dialect[reading.dialect]}`,
      padding ? `Pads ${sidesOf(padding)}.` : "",
    ),
    hint(`An input of ${times(call.args.input.shape)} becomes ${times(output.shape)}.`),
    rows.length ? el("div", { class: "scroller" }, table(["axis", ...keys], rows)) : "",
  );
}

/**
 * The last cell is the one that SAME pads. In a large output it may be out of view.
 * @param {Scene} scene
 */
function firstChoice({ outcome: { padding } }) {
  const [H, W] = padding.axes.map((axis) => axis.output - 1);
  return Math.max(H, W) < 4 ? { C: 0, H, W } : { C: 0, H: 0, W: 0 };
}

/**
 * The next cell, row by row and then channel by channel.
 * @param {Scene} scene
 * @param {Place} place
 */
function nextCell({ outcome: { layer, padding } }, { C, H, W }) {
  const [rows, columns] = padding.axes.map((axis) => axis.output);
  if (W + 1 < columns) return { C, H, W: W + 1 };
  if (H + 1 < rows) return { C, H: H + 1, W: 0 };
  return { C: (C + 1) % layer.outputs, H: 0, W: 0 };
}

/**
 * @param {(error: unknown) => void} report
 * @returns {import("./main.js").View}
 */
export function gridView(report) {
  const fill = choice("Pad with", "fill", {
    blames: ["pad_fill"],
    shown: () => !new Layer().isTransposed,
  });
  const groups = {
    Call: [presetField(), dialectField(""), opField([""])],
    Window: [...windowFields([""]), ...paddingFields(""), fill],
    Tensors: [...channelFields(), ...numberFields()],
  };
  const [stage, details] = [el("div", { class: "stack" }), el("div", { class: "stack" })];
  const spread = new Spread();
  /** @type {Scene} */
  let scene;
  /** @type {Place | undefined} */
  let chosen;
  /** @type {Place} */
  let source = { C: 0, H: 1, W: 1 };
  /** @type {import("./api.js").Call | undefined} of a line that the grid cannot draw */
  let undrawn;
  let timer = 0;

  /** @param {Place} cell */
  function choose(cell) {
    chosen = cell;
    scene.light(cell).catch(report);
  }

  /** @param {Place} cell */
  function point(cell) {
    source = cell;
    if (scene.outcome.layer.isTransposed) spread.show(scene, cell).catch(report);
  }

  const play = button("Play", () => {
    clearInterval(timer);
    const advance = () => play.isConnected && choose(nextCell(scene, chosen || firstChoice(scene)));
    timer = timer ? 0 : setInterval(advance, STEP_MS);
    play.textContent = timer ? "Pause" : "Play";
  });

  /** @param {() => boolean} isLast */
  async function render(isLast) {
    const read = state.line ? await readLine(state.line) : undefined;
    undrawn = read && !read.settings ? { ...read.call, route: "layer/padding" } : undefined;
    if (read && undrawn) {
      const ports = await portsCard(read.call, read.reading.dialect);
      if (!isLast()) return;
      replace(stage, sizesCard(read));
      replace(details, ports);
      return;
    }
    await fallBack("", isLast);
    if (!isLast()) return;
    const layer = new Layer();
    const [outcome, ports] = await Promise.all([
      compute(layer),
      portsCard(read ? read.callAt(state.size) : layer.call(), layer.dialect),
    ]);
    const next = new Scene("", outcome, choose, point);
    const [{ formula }] = await Promise.all([
      next.light(chosen || firstChoice(next)),
      layer.isTransposed && spread.show(next, source),
    ]);
    if (!isLast()) return;
    scene = next;
    const drawn = scene.figures();
    const title = `${WORDS.op[layer.op]} in ${WORDS.dialect[layer.dialect]}`;
    const key = el(
      "div",
      { class: "foot" },
      legend(drawn),
      hint("Point at an output. Type in a cell, or paste a matrix."),
    );
    replace(
      stage,
      el(
        "section",
        { class: "card" },
        head(title, scene.remark(), play),
        drawn,
        scene.arithmetic,
        key,
      ),
    );
    const cards = read ? [ports, formulaCard(formula)] : [formulaCard(formula), ports];
    replace(details, layer.isTransposed ? spread.node : "", ...cards);
  }

  return {
    controls: Object.values(groups).flat(),
    panels: Object.entries(groups).map(([title, controls]) => group(title, controls)),
    stage,
    details,
    request: () => ({ call: undrawn || new Layer().call() }),
    render,
  };
}
