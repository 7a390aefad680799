// The compare view: the same input and window in two frameworks.
import { asRefusal, post } from "./api.js";
import { legend, sizeAlike } from "./board.js";
import { Layer } from "./call.js";
import { blame, choice, group } from "./controls.js";
import { card, el, head, hint, replace, verdict } from "./dom.js";
import { fallBack } from "./fallback.js";
import { dialectField, opField, paddingFields, windowFields } from "./fields.js";
import { range, sentence } from "./numbers.js";
import { portCard } from "./ports.js";
import { Scene, compute } from "./scene.js";
import { WORDS } from "./settings.js";
import { state } from "./state.js";
import { valueAt } from "./tensors.js";

/** @typedef {import("./scene.js").Outcome} Outcome */
/** @typedef {import("./tensors.js").Place} Place */

const SIDES = /** @type {const} */ (["", "2"]);

/** @param {Outcome} outcome */
function sizeOfOutput({ padding }) {
  return padding.axes.map((axis) => axis.output);
}

/**
 * @param {Scene} scene
 * @param {Scene} other
 */
function markDifferences({ outcome, outputs }, other) {
  const [[rows, columns], theirs] = [outcome, other.outcome].map(sizeOfOutput);
  /** @param {number[]} place */
  const differs = ([H, W]) => {
    if (H >= theirs[0] || W >= theirs[1]) return true;
    return valueAt(outcome.output, { H, W }) !== valueAt(other.outcome.output, { H, W });
  };
  outputs[0].mark(
    "differs",
    range(rows)
      .flatMap((H) => range(columns).map((W) => [H, W]))
      .filter(differs),
  );
}

/**
 * @param {Outcome} first
 * @param {Outcome} second
 */
async function verdictOn(first, second) {
  const candidate = { shape: sizeOfOutput(second), data: second.output.data };
  /** @type {{matches: boolean, mismatches: number, causes: import("./api.js").Cause[]}} */
  const { matches, mismatches, causes } = await post(first.call, "/diagnose", { candidate });
  if (matches) return verdict(true, "The outputs are the same.");
  const owner = WORDS.dialect[second.layer.dialect];
  const reasons = causes.map(({ text }) =>
    el("p", {}, `In effect, ${text.replace("your output", owner)}.`),
  );
  if (causes.some(({ cause }) => ["pad_split", "pad_amount"].includes(cause)))
    reasons.push(hint("Padding that no window reads makes no difference."));
  return verdict(
    false,
    `${mismatches} ${mismatches > 1 ? "cells differ" : "cell differs"}.`,
    ...reasons,
  );
}

/**
 * @param {(error: unknown) => void} report
 * @returns {import("./main.js").View}
 */
export function compareView(report) {
  const shared = [opField([...SIDES]), ...windowFields([...SIDES]), choice("Values", "pattern")];
  const sides = SIDES.map((side) => [dialectField(side), ...paddingFields(side)]);
  const [stage, details] = [el("div", { class: "stack" }), el("div", { class: "stack" })];
  /** @type {Scene[]} */
  let scenes = [];
  /** @type {Place} */
  let chosen = { C: 0, H: 0, W: 0 };

  /** @param {Place} cell */
  function choose(cell) {
    chosen = cell;
    for (const scene of scenes) scene.light(cell).catch(report);
  }

  /**
   * One framework may refuse what the other takes.
   * @param {Scene | import("./api.js").Refusal} scene
   * @param {number} i
   */
  function column(scene, i) {
    const title = WORDS.dialect[state[`dialect${SIDES[i]}`]];
    if (scene instanceof Scene)
      return el(
        "section",
        { class: "card" },
        head(title, scene.remark()),
        scene.figures(),
        scene.arithmetic,
      );
    blame([...sides[i], ...shared], scene);
    return card(title, hint(`It refuses this call: ${sentence(scene.message)}`));
  }

  /** @param {() => boolean} isLast */
  async function render(isLast) {
    for (const side of SIDES) await fallBack(side, isLast);
    if (!isLast()) return;
    const both = await Promise.all(
      SIDES.map((side) =>
        compute(new Layer(side)).then(
          (outcome) => new Scene(side ? "second " : "first ", outcome, choose),
          asRefusal,
        ),
      ),
    );
    const drawn = /** @type {Scene[]} */ (both.filter((one) => one instanceof Scene));
    const [above, below] = await Promise.all([
      drawn.length === 2 ? verdictOn(drawn[0].outcome, drawn[1].outcome) : "",
      both[0] instanceof Scene ? portCard(both[0].outcome.call, state.dialect2) : "",
      ...drawn.map((scene) => scene.light(chosen).then(() => "")),
    ]);
    if (!isLast()) return;
    scenes = drawn;
    if (drawn.length === 2) drawn.forEach((scene, i) => markDifferences(scene, drawn[1 - i]));
    const pair = el("div", { class: "pair" }, ...both.map(column));
    sizeAlike(pair);
    replace(stage, above, pair, legend(pair));
    replace(details, below);
  }

  return {
    controls: [...shared, ...sides.flat()],
    panels: [group("Both", shared), group("First", sides[0]), group("Second", sides[1])],
    stage,
    details,
    request: () => ({ call: new Layer().call() }),
    render,
  };
}
