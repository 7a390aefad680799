// The grid view: one call, cell by cell.
import { buildCall, isTransposed } from "./call.js";
import { choice, field, group } from "./controls.js";
import { button, el, replace } from "./dom.js";
import { frameworkFields, windowFields } from "./fields.js";
import { PRESETS } from "./presets.js";
import { Scene, compute, legend, typeset } from "./scene.js";
import { WORDS, reset, state } from "./state.js";

const STEP_MS = 600;

function presetField() {
  const names = ["Choose one...", ...Object.keys(PRESETS)];
  const select = el(
    "select",
    { "aria-label": "Example" },
    ...names.map((name) => el("option", {}, name)),
  );
  let isChoosing = false;
  select.addEventListener("change", () => {
    isChoosing = true;
    reset(PRESETS[select.value] || {});
    isChoosing = false;
  });
  return field([el("label", { class: "row" }, el("span", {}, "Example"), select)], () => {
    if (!isChoosing) select.selectedIndex = 0;
  });
}

/** @param {Record<string, string[]>} formula */
function formulaCard(formula) {
  const columns = Object.entries(formula).map(([axis, steps]) =>
    el("div", {}, el("h3", {}, axis), ...steps.map((step) => el("p", {}, typeset(step)))),
  );
  return el(
    "section",
    { class: "card" },
    el("h2", {}, "How the sizes come about"),
    el("div", { class: "formula" }, ...columns),
  );
}

/**
 * @param {(error: unknown) => void} report
 * @returns {import("./main.js").View}
 */
export function gridView(report) {
  const shape = [presetField(), ...windowFields([""])];
  const framework = [
    ...frameworkFields(""),
    choice("Pad with", "fill", { blames: ["pad_fill"], shown: () => !isTransposed() }),
  ];
  const stage = el("div", { class: "stack" });
  /** @type {Scene} */
  let scene;
  let chosen = [Infinity, Infinity];
  let timer = 0;

  /** @param {number[]} cell */
  function choose(cell) {
    chosen = cell;
    scene.light(cell).catch(report);
  }

  function advance() {
    const [rows, columns] = scene.outcome.result.output.shape;
    const next =
      (Math.min(chosen[0] * columns + chosen[1], rows * columns - 1) + 1) % (rows * columns);
    if (stage.isConnected) choose([Math.floor(next / columns), next % columns]);
  }

  const play = button("Play", () => {
    clearInterval(timer);
    timer = timer ? 0 : setInterval(advance, STEP_MS);
    play.textContent = timer ? "Pause" : "Play";
  });
  play.dataset.key = "play";

  return {
    controls: [...shape, ...framework],
    panels: [group("Window", shape), group("Padding", framework)],
    stage,
    request: () => ({ call: buildCall("") }),
    async render(isLast) {
      const next = new Scene("", await compute(buildCall("")), choose);
      const { formula } = await next.light(chosen);
      if (!isLast()) return;
      scene = next;
      const figures = scene.figures(true);
      const title = `${WORDS.op[state.op]} in ${WORDS.dialect[state.dialect]}`;
      const head = el(
        "div",
        { class: "head" },
        el("h2", {}, title),
        el("span", { class: "hint" }, "Point at an output, or edit any cell"),
        play,
      );
      replace(
        stage,
        el("section", { class: "card" }, head, figures, scene.arithmetic, legend(figures)),
        formulaCard(formula),
      );
    },
  };
}
