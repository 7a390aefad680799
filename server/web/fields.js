// The controls of a call, which the grid and compare views share.
import { Layer, SCALES } from "./call.js";
import { argumentFor, hasOp } from "./catalog.js";
import { numberField } from "./cells.js";
import { choice, field, row, sliders, toggle } from "./controls.js";
import { el, replace } from "./dom.js";
import { WORDS } from "./settings.js";
import { edit, editsOf, state, update } from "./state.js";

/** @typedef {import("./call.js").Side} Side */

const AXES = ["height", "width"];

/** @param {string[]} words */
function headings(words) {
  const cells = words.map((word) => el("span", {}, word));
  return el("div", { class: "row headings", "aria-hidden": "true" }, el("span"), ...cells);
}

/** @param {Side[]} sides */
export function opField(sides) {
  const isOffered = (/** @type {string} */ op) =>
    sides.every((side) => hasOp(state[`dialect${side}`], op));
  return choice("Op", "op", { offered: () => Object.keys(WORDS.op).filter(isOffered) });
}

/** @param {Side} side */
export function dialectField(side) {
  return choice("Framework", `dialect${side}`, {
    blames: ["dialect"],
    offered: () => Object.keys(WORDS.dialect).filter((dialect) => hasOp(dialect, state.op)),
  });
}

/** @param {Side[]} sides */
export function windowFields(sides) {
  /** @param {string} role */
  const options = (role) => ({
    blames: [role, `${role}_height`, `${role}_width`],
    shown: () =>
      sides
        .map((side) => new Layer(side))
        .some((l) => l.argument(role) || l.argument(`${role}_height`)),
  });
  return [
    field([headings(AXES)], () => {}),
    sliders("Input", "size", AXES, { blames: ["input"] }),
    sliders("Kernel", "kernel", AXES, { blames: [...options("kernel").blames, "filter"] }),
    sliders("Stride", "stride", AXES, options("stride")),
    sliders("Dilation", "dilation", AXES, options("dilation")),
    sliders("Extra", "extra", AXES, options("output_padding")),
  ];
}

/** @param {Side} side */
export function paddingFields(side) {
  const layer = () => new Layer(side);
  /** @param {boolean} evenly */
  const pads = (evenly) => () =>
    layer().mode() === "explicit" && (layer().paddingKind() === "sizes") === evenly;
  return [
    choice("Padding", `mode${side}`, {
      blames: ["padding", "pad_mode"],
      offered: () => layer().modes(),
      current: () => layer().mode(),
    }),
    sliders("Each side", `pads${side}`, AXES, { shown: pads(true) }),
    sliders("Before", `pads${side}`, AXES, { shown: pads(false) }),
    sliders("After", `pads${side}`, AXES, { first: 2, shown: pads(false) }),
    toggle("Ceil mode", `ceil${side}`, { shown: () => layer().argument("ceil_mode") }),
  ];
}

function groupsField() {
  const select = el("select", { "aria-label": "Groups" });
  select.addEventListener("change", () => update({ groups: [Number(select.value)] }));
  const show = () => {
    const layer = new Layer();
    const label = (/** @type {number} */ n) =>
      n > 1 && n === layer.inputs ? `${n}, depthwise` : String(n);
    select.replaceChildren(
      ...layer.groupChoices().map((value) => el("option", { value }, label(value))),
    );
    select.value = String(layer.groups);
  };
  const shown = () => new Layer().groupChoices().length > 1;
  return field([row("Groups", select)], show, { blames: ["groups"], shown });
}

export function channelFields() {
  const isConv = () => new Layer().isConv;
  return [
    field([headings(["in", "out"])], () => {}, { shown: isConv }),
    sliders("Channels", "channels", ["in", "out"], { shown: isConv }),
    sliders("Channels", "channels", [""], { shown: () => !isConv() }),
    groupsField(),
    toggle("Bias", "biased", { blames: ["bias"], shown: isConv }),
    choice("Activation", "activation", { blames: ["activation"], shown: isConv }),
  ];
}

/**
 * The scale and the zero point of one tensor.
 * @param {string} label
 */
function scaleField(label) {
  const roles = Object.keys(SCALES).filter((role) => role.startsWith(label.toLowerCase()));
  const holder = el("div", { class: "row" });
  const show = () => {
    const texts = { ...SCALES, ...editsOf("scales") };
    const inputs = roles.map((role) => {
      const input = numberField(role.replace(/_/g, " "), texts[role], ([[text]]) =>
        edit("scales", { [role]: text }),
      );
      input.dataset.key = role;
      return input;
    });
    replace(holder, el("span", {}, label), inputs[0], inputs[1] || el("span"));
  };
  const shown = () => new Layer().isQuantized && new Layer().scaleRoles().includes(roles[0]);
  return field([holder], show, { blames: roles, shown });
}

/** @param {string} numbers */
function chooseNumbers(numbers) {
  if (numbers !== "int8" || new Layer().canQuantize()) return update({ numbers });
  const [from, to] = [state.dialect, "tflite"].map((dialect) => WORDS.dialect[dialect]);
  return update(
    { numbers, dialect: "tflite" },
    `${from} has no int8 form of this op, so this is ${to}.`,
  );
}

export function numberFields() {
  const isQuantized = () => new Layer().isQuantized;
  return [
    choice("Values", "pattern"),
    choice("Numbers", "numbers", {
      shown: () => argumentFor("tflite", state.op, "input_scale"),
      current: () => (isQuantized() ? "int8" : "float32"),
      choose: chooseNumbers,
    }),
    field([headings(["scale", "zero point"])], () => {}, { shown: isQuantized }),
    ...["Input", "Filter", "Output"].map(scaleField),
    choice("Rounding", "rounding", {
      blames: ["rounding"],
      shown: () => isQuantized() && new Layer().argument("rounding"),
      offered: () =>
        Object.keys(WORDS.rounding).filter(
          (rule) => rule === "usual" || new Layer().takesRule(rule),
        ),
      current: () => (new Layer().takesRule(state.rounding) ? state.rounding : "usual"),
    }),
  ];
}
