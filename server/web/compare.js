// The compare view: the same input and window in two frameworks.
import { Refusal, post } from "./api.js";
import { buildCall } from "./call.js";
import { blame, group } from "./controls.js";
import { el, replace } from "./dom.js";
import { frameworkFields, windowFields } from "./fields.js";
import { Scene, compute, legend } from "./scene.js";
import { codeBlock } from "./snippets.js";
import { WORDS, state } from "./state.js";

/** @typedef {import("./scene.js").Outcome} Outcome */

/**
 * @param {Scene} scene
 * @param {Scene} other
 */
function markDifferences(scene, other) {
  const [own, theirs] = [scene, other].map(({ outcome }) => outcome.result.output);
  const places = own.data.map((_, i) => [Math.floor(i / own.shape[1]), i % own.shape[1]]);
  const differing = places.filter(
    ([y, x], i) =>
      y >= theirs.shape[0] ||
      x >= theirs.shape[1] ||
      own.data[i] !== theirs.data[y * theirs.shape[1] + x],
  );
  scene.output.mark("differs", differing);
}

/**
 * @param {Outcome} first
 * @param {Outcome} second
 */
async function verdict(first, second) {
  const { shape, data } = second.result.output;
  /** @type {{matches: boolean, mismatches: number, causes: {cause: string, text: string}[]}} */
  const { matches, mismatches, causes } = await post(first.call, "/diagnose", {
    candidate: { shape, data },
  });
  const owner = WORDS.dialect[state.dialect2];
  const reasons = causes.map(({ text }) =>
    el("p", {}, `In effect, ${text.replace("your output", owner)}.`),
  );
  if (causes.some(({ cause }) => ["pad_split", "pad_amount"].includes(cause)))
    reasons.push(el("p", { class: "hint" }, "Padding that no window reads makes no difference."));
  const headline = matches
    ? "The outputs are the same."
    : `${mismatches} ${mismatches > 1 ? "cells differ" : "cell differs"}.`;
  return el(
    "section",
    { class: `card verdict ${matches ? "agrees" : "disagrees"}`, role: "status" },
    el("b", {}, headline),
    ...reasons,
  );
}

/** @param {import("./api.js").Call} call */
async function translation(call) {
  const {
    code,
    holds_for: holdsFor,
    note,
  } = (await post(call, "/translate", { to: state.dialect2 }))[state.dialect2];
  const title = `The ${WORDS.dialect[state.dialect]} call, in ${WORDS.dialect[state.dialect2]}`;
  const words = code
    ? `Holds for ${holdsFor.text}. ${note || ""}`
    : `There is no translation: ${note}.`;
  return el(
    "section",
    { class: "card", id: "translation" },
    el("h2", {}, title),
    el("p", { class: "hint" }, words),
    code ? codeBlock(code, "Copy code") : "",
  );
}

/**
 * @param {(error: unknown) => void} report
 * @returns {import("./main.js").View}
 */
export function compareView(report) {
  const shared = windowFields(["", "2"]);
  const sides = [frameworkFields(""), frameworkFields("2")];
  const stage = el("div", { class: "stack" });
  /** @type {Scene[]} */
  let scenes = [];
  let chosen = [0, 0];

  /** @param {number[]} cell */
  function choose(cell) {
    chosen = cell;
    for (const scene of scenes) scene.light(cell).catch(report);
  }

  /**
   * One framework may refuse what the other takes.
   * @param {Scene | Refusal} outcome
   * @param {number} i
   */
  function column(outcome, i) {
    const title = el("h2", {}, WORDS.dialect[i ? state.dialect2 : state.dialect]);
    if (outcome instanceof Scene)
      return el("section", { class: "card" }, title, outcome.figures(false), outcome.arithmetic);
    if (!blame([...sides[i], ...shared], outcome)) report(outcome);
    return el(
      "section",
      { class: "card" },
      title,
      el("p", { class: "hint" }, `It refuses this call: ${outcome.message}.`),
    );
  }

  return {
    controls: [...shared, ...sides[0], ...sides[1]],
    panels: [group("Window", shared), group("First", sides[0]), group("Second", sides[1])],
    stage,
    request: () => ({ call: buildCall("") }),
    async render(isLast) {
      const both = await Promise.all(
        [buildCall(""), buildCall("2")].map((call, i) =>
          compute(call).then(
            (outcome) => new Scene(i ? "second " : "first ", outcome, choose),
            (error) => (error instanceof Refusal ? error : Promise.reject(error)),
          ),
        ),
      );
      const drawn = /** @type {Scene[]} */ (both.filter((one) => one instanceof Scene));
      const above = drawn.length === 2 ? [await verdict(drawn[0].outcome, drawn[1].outcome)] : [];
      const below = both[0] instanceof Scene ? [await translation(both[0].outcome.call)] : [];
      await Promise.all(drawn.map((scene) => scene.light(chosen)));
      if (!isLast()) return;
      scenes = drawn;
      if (drawn.length === 2) drawn.forEach((scene, i) => markDifferences(scene, drawn[1 - i]));
      const pair = el("div", { class: "pair" }, ...both.map(column));
      replace(stage, ...above, pair, legend(pair), ...below);
    },
  };
}
