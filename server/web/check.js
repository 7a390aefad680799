// The check view: whether your own output is right, and if it is not, where and why.
import { Refusal, postForm } from "./api.js";
import { Layer } from "./call.js";
import { field, group } from "./controls.js";
import { button, card, el, hint, replace, turns, verdict } from "./dom.js";
import { fitsBoards, heatMapCard, wrongCellsCard } from "./errors.js";
import { sentence } from "./numbers.js";
import { workings } from "./scene.js";
import { update } from "./state.js";
import { live, tensorField } from "./tensor-field.js";

/** @typedef {import("./api.js").Call} Call */
/** @typedef {import("./api.js").Cause} Cause */
/**
 * @typedef {object} Diagnosis
 * @property {boolean} matches
 * @property {string} summary
 * @property {Cause[]} causes
 * @property {Cause[][]} alternatives
 * @property {import("./errors.js").ErrorMap} map
 * @property {number} mismatches
 * @property {number} on_border
 * @property {number} inside
 */

/** A max pool of negative numbers, by a kernel that pads with zeros. */
const EXAMPLE = {
  call: "nn.MaxPool2d(3, stride=2, padding=1)",
  input: "-3 -1  6 -1 -5\n-9 -2 -4 -5 -3\n-5 -8 -9 -7 -9\n 3 -2 -3 -8 -4\n-6 -2 -6 -4 -3",
  candidate: "0  6  0\n3 -2  0\n3  0  0",
};

/** @type {Record<string, string[]>} How the name of a dropped file may begin, for each tensor. */
const FILE_NAMES = {
  input: ["x", "in"],
  filter: ["w", "filter", "kernel"],
  bias: ["b"],
  candidate: ["y", "out", "candidate", "result"],
};

/**
 * @param {string} text a line of code, or a call as JSON with its `op`
 * @returns {Call}
 */
function readCall(text) {
  if (!text.startsWith("{") || text.includes('"class_name"'))
    return { route: "layer", args: { layer: text } };
  try {
    const { op = "", ...args } = JSON.parse(text);
    if (/^\w+$/.test(op)) return { route: op, args };
  } catch (error) {
    throw new Refusal(`this is not JSON: ${/** @type {Error} */ (error).message}`, 400, "layer");
  }
  throw new Refusal('the JSON needs an op, such as "op": "conv2d"', 400, "layer");
}

/** @param {Cause[]} causes */
export function causeLines(causes) {
  return causes.map(({ cause, text }) =>
    el("p", { class: "cause" }, el("code", {}, cause), " ", sentence(text)),
  );
}

/** @param {Diagnosis} diagnosis */
function verdictOf({ matches, summary, causes, alternatives }) {
  const others = alternatives.flatMap((list) => [hint("Or else:"), ...causeLines(list)]);
  const headline = matches ? "Your output is right." : "Your output is wrong.";
  return verdict(matches, headline, ...causeLines(causes), ...others, hint(summary));
}

/**
 * @param {(error: unknown) => void} report
 * @returns {import("./main.js").View}
 */
export function checkView(report) {
  const line = live(el("textarea", { rows: 2, spellcheck: "false", "aria-label": "The call" }));
  const tensors = [
    tensorField("Input", "input", 5),
    tensorField("Filter", "filter", 1),
    tensorField("Bias", "bias", 1),
    tensorField("Your output", "candidate", 3),
  ];
  const stage = el("div", { class: "stack" });
  const takeTurn = turns();

  /** @param {Record<string, string>} texts */
  function fill(texts) {
    line.value = texts.call || "";
    for (const tensor of tensors) tensor.set(texts[tensor.name] || "");
  }

  function takeGridsCall() {
    const { route, args } = new Layer().call();
    const { input, filter, bias, ...rest } = args;
    const given = Object.entries({ call: { op: route, ...rest }, input, filter, bias });
    fill(Object.fromEntries(given.map(([name, value]) => [name, JSON.stringify(value)])));
    update({});
  }

  /** The call without the candidate, and the candidate's fields. */
  function parts() {
    const { route, args } = readCall(line.value.trim());
    const [input, filter, bias, candidate] = tensors.map((tensor) => tensor.fields());
    return { call: { route, args: { ...args, ...input, ...filter, ...bias } }, candidate };
  }

  /**
   * @param {Call} call
   * @param {string} suffix
   * @param {Record<string, unknown>} more
   */
  const withMore = ({ route, args }, suffix, more = {}) => ({
    route: route + suffix,
    args: { ...args, ...more },
  });

  /**
   * @param {Call} call
   * @param {Diagnosis} diagnosis
   */
  async function cellsCard(call, { matches, map, mismatches, on_border: onBorder, inside }) {
    const { output } = await postForm(withMore(call, "/padding"));
    if (!fitsBoards(output) || mismatches !== onBorder + inside)
      return matches || map.cells.length === 0 ? "" : heatMapCard(output, map);
    return wrongCellsCard((await postForm(call)).output, map, (cell, wrong, into) => {
      const isLast = takeTurn();
      const yours = wrong ? el("p", { class: "yours" }, `Yours is ${wrong.got}.`) : "";
      postForm(withMore(call, "/explain", { cell })).then((explanation) => {
        if (isLast())
          into.replaceChildren(...workings(`output[${cell.join(", ")}]`, explanation), yours);
      }, report);
    });
  }

  const isReady = () => line.value.trim() && parts().candidate.candidate;

  /** @param {() => boolean} isLast */
  async function render(isLast) {
    if (!isReady()) {
      const formats =
        "A tensor may be text, JSON, .npy, .npz, safetensors or a raw dump, which needs its shape and dtype.";
      return replace(
        stage,
        card("Check my output", hint(`Give the call, its tensors and your output. ${formats}`)),
      );
    }
    const { call, candidate } = parts();
    /** @type {Diagnosis} */
    const diagnosis = await postForm(withMore(call, "/diagnose", { ...candidate, map: true }));
    const cells = await cellsCard(call, diagnosis);
    if (isLast()) replace(stage, verdictOf(diagnosis), cells);
  }

  fill(EXAMPLE);
  const clear = button("Clear", () => {
    fill({});
    update({});
  });
  const actions = el(
    "div",
    { class: "actions" },
    button("Use the grid's call", takeGridsCall),
    clear,
  );
  const help = hint('The call is a line of code, or JSON such as {"op": "conv2d", "strides": 2}.');
  const callField = field([line], () => {}, { blames: ["layer"] });
  const panels = [
    group("Check my output", [
      field([help], () => {}),
      callField,
      ...tensors,
      field([actions], () => {}),
    ]),
  ];

  return {
    controls: [callField, ...tensors],
    panels,
    stage,
    details: el("div"),
    request() {
      if (!isReady()) return undefined;
      return { call: withMore(parts().call, "/diagnose", parts().candidate) };
    },
    render,
    // A file goes to the field that it is dropped on, or else to the tensor that its name suggests.
    drop(files, target) {
      if (!stage.isConnected || files.some(({ name }) => /\.(onnx|tflite)$/i.test(name)))
        return false;
      const under =
        files.length === 1 ? tensors.find(({ node }) => node.contains(target)) : undefined;
      for (const file of files) {
        const suggested = tensors.find(({ name }) =>
          FILE_NAMES[name].some((start) => file.name.toLowerCase().startsWith(start)),
        );
        (under || suggested || tensors[tensors.length - 1]).set(file);
      }
      return true;
    },
  };
}
