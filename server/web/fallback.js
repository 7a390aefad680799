// Keeps the call working when another framework or op is chosen, and says what that took.
import { Refusal, asRefusal, post } from "./api.js";
import { Layer } from "./call.js";
import { WORDS } from "./settings.js";
import { latest, state, update } from "./state.js";

/** @typedef {import("./settings.js").State} State */

/**
 * Other settings to try, the nearest first, each with its words.
 * @param {Layer} layer
 * @param {import("./call.js").Side} side
 * @returns {[Partial<State>, string][]}
 */
function alternatives(layer, side) {
  const halves = state.kernel.map((n) => Math.floor((n - 1) / 2));
  const explicit = { [`mode${side}`]: "explicit", [`pads${side}`]: [...halves, ...halves] };
  const valid = { [`mode${side}`]: "valid" };
  /** @type {[Partial<State>, string][]} */
  const rest = [
    [valid, "the padding is now Valid"],
    [{ dilation: [1, 1], extra: [0, 0] }, "the dilation and the extra cells are gone"],
    [{ ...valid, stride: [1, 1] }, "the stride is now 1, without padding"],
  ];
  if (!layer.modes().includes("explicit")) return rest;
  const amounts = halves[0] === halves[1] ? halves[0] : halves.join(" and ");
  return [[explicit, `it now pads each side by ${amounts}`], ...rest];
}

/** @param {Layer} layer */
async function objectionTo(layer) {
  const reply = await post(layer.call(), "/padding").catch(asRefusal);
  return reply instanceof Refusal ? reply.message : "";
}

/**
 * Changes the settings if the last change left this side without a call that works.
 * @param {import("./call.js").Side} side
 * @param {() => boolean} isLast
 */
export async function fallBack(side, isLast) {
  const names = Object.keys(latest.changes);
  if (names.length !== 1 || !["op", `dialect${side}`].includes(names[0])) return;
  const layer = new Layer(side);
  const title = WORDS.dialect[layer.dialect];
  const objection = await objectionTo(layer);
  if (!objection) {
    const [wanted, given] = [layer.wantedMode, layer.mode()].map((mode) => WORDS.mode[mode]);
    if (wanted !== given && isLast())
      latest.note = `${title} has no ${wanted} padding for this op, so it is now ${given}.`;
    return;
  }
  for (const [changes, words] of alternatives(layer, side)) {
    if (await objectionTo(new Layer(side, { ...state, ...changes }))) continue;
    if (isLast()) update(changes, `In ${title}, ${objection}. So ${words}.`);
    return;
  }
}
