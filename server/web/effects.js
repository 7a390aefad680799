// The call behind each effect of the image view.
import { toRows } from "./call.js";
import { catalog, modeArguments } from "./catalog.js";
import { state } from "./state.js";

/** @type {Record<string, Record<string, string>[]>} */
const MORPHOLOGY = {
  dilation: [{ op: "dilation2d" }],
  erosion: [{ op: "erosion2d" }],
  opening: [{ op: "erosion2d" }, { op: "dilation2d" }],
  closing: [{ op: "dilation2d" }, { op: "erosion2d" }],
  gradient: [
    { name: "eroded", op: "erosion2d" },
    { op: "dilation2d", input: "input" },
    { op: "subtract", other: "eroded" },
  ],
};

export const isMorphology = () => state.effect in MORPHOLOGY;
export const hasSize = () => isMorphology() || ["gaussian", "box"].includes(state.effect);

/** @returns {import("./api.js").Call} */
export function effectCall() {
  const name = isMorphology() ? state.element : state.effect;
  const filter =
    name === "custom" ? toRows(state.weights, 3) : hasSize() ? `${name}:${state.span[0]}` : name;
  const firstOp = isMorphology() ? MORPHOLOGY[state.effect][0].op : "conv2d";
  const args = { filter, ...modeArguments(catalog.default_dialect, firstOp, "same") };
  if (!isMorphology())
    return {
      route: "conv2d",
      args: { ...args, pad_fill: state.border === "0" ? 0 : state.border },
    };
  const steps = MORPHOLOGY[state.effect];
  if (steps.length === 1) return { route: steps[0].op, args };
  return {
    route: "pipeline",
    args: { steps: steps.map((step) => (step.other ? step : { ...step, ...args })) },
  };
}
