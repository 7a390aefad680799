// The controls that the grid and compare views share.
import { NAMES, modeOf, modesFor, nameFor, settings } from "./call.js";
import { choice, field, sliders, toggle } from "./controls.js";
import { el } from "./dom.js";

const AXES = ["height", "width"];

/** @param {import("./call.js").Side[]} sides */
export function windowFields(sides) {
  const headings = el(
    "div",
    { class: "row headings" },
    el("span"),
    ...AXES.map((axis) => el("span", {}, axis)),
  );
  return [
    choice("Op", "op"),
    field([headings], () => {}),
    sliders("Input", "size", AXES, { blames: ["input"] }),
    sliders("Kernel", "kernel", AXES, { blames: NAMES.kernel }),
    sliders("Stride", "stride", AXES, { blames: NAMES.stride }),
    sliders("Dilation", "dilation", AXES, {
      blames: NAMES.dilation,
      shown: () => sides.some((side) => nameFor(side, "dilation")),
    }),
    choice("Values", "pattern"),
  ];
}

/** @param {import("./call.js").Side} side */
export function frameworkFields(side) {
  const isExplicit = () => modeOf(side) === "explicit";
  const padsEvenly = () => settings(side).dialect === "pytorch";
  return [
    choice("Framework", `dialect${side}`, { blames: ["dialect"] }),
    choice("Padding", `mode${side}`, {
      blames: NAMES.mode,
      offered: () => modesFor(side),
      current: () => modeOf(side),
    }),
    sliders("Each side", `pads${side}`, AXES, { shown: () => isExplicit() && padsEvenly() }),
    sliders("Before", `pads${side}`, AXES, { shown: () => isExplicit() && !padsEvenly() }),
    sliders("After", `pads${side}`, AXES, { first: 2, shown: () => isExplicit() && !padsEvenly() }),
    toggle("Ceil mode", `ceil${side}`, { shown: () => nameFor(side, "ceil") }),
  ];
}
