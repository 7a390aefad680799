// The controls that the grid and compare views share.
import { argumentOf, modeOf, modesFor, paddingKind } from "./call.js";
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
    sliders("Kernel", "kernel", AXES, { blames: ["kernel", "filter"] }),
    sliders("Stride", "stride", AXES, { blames: ["stride"] }),
    sliders("Dilation", "dilation", AXES, {
      blames: ["dilation"],
      shown: () => sides.some((side) => argumentOf(side, "dilation")),
    }),
    choice("Values", "pattern"),
  ];
}

/** @param {import("./call.js").Side} side */
export function frameworkFields(side) {
  const isExplicit = () => modeOf(side) === "explicit";
  const padsEvenly = () => paddingKind(side) === "sizes";
  return [
    choice("Framework", `dialect${side}`, { blames: ["dialect"] }),
    choice("Padding", `mode${side}`, {
      blames: ["padding", "pad_mode"],
      offered: () => modesFor(side),
      current: () => modeOf(side),
    }),
    sliders("Each side", `pads${side}`, AXES, { shown: () => isExplicit() && padsEvenly() }),
    sliders("Before", `pads${side}`, AXES, { shown: () => isExplicit() && !padsEvenly() }),
    sliders("After", `pads${side}`, AXES, { first: 2, shown: () => isExplicit() && !padsEvenly() }),
    toggle("Ceil mode", `ceil${side}`, { shown: () => argumentOf(side, "ceil_mode") }),
  ];
}
