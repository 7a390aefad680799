// The image view: a picture before and after, its kernel, and a close look at one pixel.
import { send, toQuery } from "./api.js";
import { choice, field, filePicker, group, sliders, toggle } from "./controls.js";
import { ARROWS, button, el, head, hint, replace, turns } from "./dom.js";
import { effectCall, hasSize, isMorphology, kernelFigure } from "./effects.js";
import { loupe } from "./loupe.js";
import { times } from "./numbers.js";
import { compress, draw, openPicture, penOf } from "./picture.js";
import { SAMPLE_SIZE, drawSample } from "./sample.js";
import { WORDS } from "./settings.js";
import { state, update } from "./state.js";

const PREVIEW_QUALITY = 85;

function pictureCall() {
  const { route, args } = effectCall();
  return { route, args: state.normalize ? { ...args, normalize: true } : args };
}

/**
 * @param {Blob} file
 * @param {Record<string, unknown>} style of the reply
 */
function filtered(file, style) {
  const { route, args } = pictureCall();
  return send(`${route}?${toQuery({ ...args, ...style })}`, file);
}

/** @param {import("./picture.js").Upload} upload */
function previewStyle({ isExact, isOpaque }) {
  return isExact
    ? { format: "png" }
    : { format: isOpaque ? "jpeg" : "webp", quality: PREVIEW_QUALITY };
}

/**
 * @param {(error: unknown) => void} report
 * @returns {import("./main.js").View}
 */
export function imageView(report) {
  const [width, height] = SAMPLE_SIZE;
  const label = "Before. Arrow keys move the close-up.";
  const before = el("canvas", {
    id: "before",
    width,
    height,
    tabindex: 0,
    role: "img",
    "aria-label": label,
  });
  const after = el("canvas", { id: "after", width, height, role: "img", "aria-label": "After" });
  const pins = [el("i", { class: "pin" }), el("i", { class: "pin" })];
  const [title, timing] = [el("span"), el("span")];
  const [kernel, closeUp] = [
    el("section", { class: "card" }),
    el("section", { class: "card close-up" }),
  ];
  const takeTurn = turns();
  let chosen = [183, 430];
  let name = "sample";
  /** @type {import("./picture.js").Upload} */
  let upload;
  /** @type {File | undefined} The next render opens it, so that one is opened at a time. */
  let unopened;

  async function inspect() {
    const size = [before.height, before.width];
    chosen = chosen.map((n, i) => Math.max(0, Math.min(Math.floor(n), size[i] - 1)));
    for (const { style } of pins)
      [style.top, style.left] = chosen.map((n, i) => `${(100 * (n + 0.5)) / size[i]}%`);
    const isLast = takeTurn();
    const scale = state.normalize ? "stretched to 0..255" : "rounded into 0..255";
    const parts = await loupe(
      [before, after],
      chosen,
      upload.isExact ? scale : "from a lossy preview",
    );
    if (isLast()) replace(closeUp, ...parts);
  }

  /** @param {number[]} pixel */
  function choose(pixel) {
    chosen = pixel;
    if (upload) inspect().catch(report);
  }

  async function download() {
    const href = URL.createObjectURL(await (await filtered(upload.file, { format: "png" })).blob());
    el("a", { href, download: `${name}-${state.effect}.png` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }

  /** @param {() => boolean} isLast */
  async function render(isLast) {
    const file = unopened;
    unopened = undefined;
    if (file) {
      upload = await openPicture(before, file);
      name = file.name.replace(/\.\w+$/, "");
    } else if (!upload) {
      drawSample(penOf(before));
      upload = await compress(before);
    }
    const [reply, matrix] = await Promise.all([
      filtered(upload.file, previewStyle(upload)),
      kernelFigure(),
    ]);
    const bitmap = await createImageBitmap(await reply.blob());
    if (!isLast()) return;
    draw(after, bitmap);
    title.textContent = WORDS.effect[state.effect];
    const milliseconds = String(reply.headers.get("Server-Timing")).split("=").pop();
    timing.textContent = `${times([before.width, before.height])}, computed in ${milliseconds} ms`;
    replace(kernel, head("Kernel", "Type in it, or paste one."), matrix);
    await inspect();
  }

  /** @param {File[]} files */
  function drop(files) {
    [unopened] = files;
    return true;
  }

  for (const canvas of [before, after]) {
    canvas.style.setProperty("--ratio", String(width / height));
    for (const type of /** @type {const} */ (["pointermove", "pointerdown"]))
      canvas.addEventListener(type, ({ offsetX, offsetY }) =>
        choose([offsetY, offsetX].map((n) => (n * canvas.width) / canvas.clientWidth)),
      );
  }
  before.addEventListener("keydown", (event) => {
    const step = ARROWS[event.key];
    if (!step) return;
    event.preventDefault();
    choose(chosen.map((n, i) => n + step[i] * (event.shiftKey ? 20 : 1)));
  });

  const picker = filePicker(
    "Choose a picture...",
    "Picture file",
    (files) => drop(files) && update({}),
    { accept: "image/*" },
  );
  const source = [
    field([picker, hint("Or drop one on the page.")], () => {}, { blames: ["input"] }),
  ];
  const effect = [
    choice("Effect", "effect", { blames: ["filter", "footprint"] }),
    choice("Shape", "element", { shown: isMorphology }),
    sliders("Size", "span", [""], { step: 2, shown: hasSize }),
    choice("Border", "border", { shown: () => !isMorphology() }),
    toggle("Normalize", "normalize"),
  ];
  const frames = [before, after].map((canvas, i) => {
    const caption = el("figcaption", {}, el("b", {}, i ? "After" : "Before"));
    return el("figure", {}, caption, el("div", { class: "frame" }, canvas, pins[i]));
  });
  const top = head(
    title,
    timing,
    button("Download", () => download().catch(report)),
  );

  return {
    controls: [...source, ...effect],
    panels: [group("Picture", source), group("Filter", effect)],
    stage: el("section", { class: "card" }, top, el("div", { class: "pictures" }, ...frames)),
    details: el("div", { class: "pair uneven" }, kernel, closeUp),
    request() {
      const { route, args } = pictureCall();
      return {
        call: { route, args: { input: new File([], "photo.jpg"), ...args } },
        picture: true,
      };
    },
    render,
    drop,
  };
}
