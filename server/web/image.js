// The image view: a picture before and after, and a close look at one pixel.
import { Refusal, post, send, toQuery } from "./api.js";
import { Board, editableCell, plainCell } from "./board.js";
import { choice, field, group, sliders, toggle } from "./controls.js";
import { ARROWS, el, replace, turns } from "./dom.js";
import { effectCall, hasSize, isMorphology } from "./effects.js";
import { SAMPLE_SIZE, drawSample } from "./sample.js";
import { typeset } from "./scene.js";
import { WORDS, state, update } from "./state.js";

const LONGEST_SIDE = 1920;
const LOUPE_REACH = 3; // pixels on each side of the chosen one

/** @param {HTMLCanvasElement} canvas */
function penOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (
    canvas.getContext("2d", { willReadFrequently: true })
  );
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {File} file
 */
async function drawFile(canvas, file) {
  const bitmap = await createImageBitmap(file).catch(() =>
    Promise.reject(
      new Refusal(`${file.name} is not a picture that this browser reads.`, 415, "input"),
    ),
  );
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  canvas.width = Math.ceil(bitmap.width * scale);
  canvas.height = Math.ceil(bitmap.height * scale);
  penOf(canvas).drawImage(bitmap, 0, 0, canvas.width, canvas.height);
}

function weightsField() {
  const holder = el("div");
  const show = () => {
    const board = new Board("weight", [0, 0], [3, 3], (y, x) =>
      editableCell(`weight ${y}, ${x}`, state.weights, 3 * y + x, (weights) => update({ weights })),
    );
    replace(holder, board.node);
  };
  return field([el("div", { class: "row" }, el("span", {}, "Weights"), holder)], show, {
    blames: ["filter"],
    shown: () => state.effect === "custom",
  });
}

/**
 * The pixels around one, each with its red value, and those values alone.
 * @param {HTMLCanvasElement} canvas
 * @param {number[]} centre
 */
function closeUp(canvas, centre) {
  const [top, left] = centre.map((n) => Math.max(n - LOUPE_REACH, 0));
  const rows = Math.min(centre[0] + LOUPE_REACH + 1, canvas.height) - top;
  const columns = Math.min(centre[1] + LOUPE_REACH + 1, canvas.width) - left;
  const { data } = penOf(canvas).getImageData(left, top, columns, rows);
  const middle = [centre[0] - top, centre[1] - left];
  const side = 2 * LOUPE_REACH + 1;
  const board = new Board(
    "pixels",
    middle.map((n) => n - LOUPE_REACH),
    [side, side],
    (y, x) => {
      if (y < 0 || y >= rows || x < 0 || x >= columns) return plainCell("padding", "");
      const [red, green, blue] = data.slice(4 * (y * columns + x));
      const cell = plainCell(3 * red + 6 * green + blue > 1300 ? "bright" : "dark", red);
      cell.style.background = `rgb(${red} ${green} ${blue})`;
      return cell;
    },
  );
  const input = { shape: [rows, columns], data: Array.from(data.filter((_, i) => i % 4 === 0)) };
  return { board, input, cell: middle };
}

/**
 * @param {(error: unknown) => void} report
 * @returns {import("./main.js").View}
 */
export function imageView(report) {
  const [width, height] = SAMPLE_SIZE;
  const before = el("canvas", {
    id: "before",
    width,
    height,
    tabindex: 0,
    role: "img",
    "aria-label": "Before. Arrow keys move the close-up.",
  });
  const after = el("canvas", { id: "after", width, height, role: "img", "aria-label": "After" });
  const [title, timing, loupe] = [
    el("h2"),
    el("span", { class: "hint" }),
    el("section", { class: "card" }),
  ];
  const pins = [el("i", { class: "pin" }), el("i", { class: "pin" })];
  const takeTurn = turns();
  let chosen = [183, 430];
  drawSample(penOf(before));

  async function inspect() {
    chosen = chosen.map((n, i) =>
      Math.max(0, Math.min(Math.floor(n), (i ? before.width : before.height) - 1)),
    );
    const [from, to] = [before, after].map((canvas) => closeUp(canvas, chosen));
    const call = effectCall();
    const isLast = takeTurn();
    const fits = call.route !== "pipeline" && (!hasSize() || state.span[0] <= 2 * LOUPE_REACH + 1);
    /** @type {import("./api.js").Explanation} */
    const { taps, arithmetic } = fits
      ? await post(call, "/explain", { input: from.input, cell: from.cell })
      : { taps: [{ index: from.cell }], arithmetic: "" };
    if (!isLast()) return;
    from.board.mark(
      "lit",
      taps.map((tap) => tap.index),
    );
    to.board.mark("lit", [to.cell]);
    for (const { style } of pins) {
      style.top = `${(100 * (chosen[0] + 0.5)) / before.height}%`;
      style.left = `${(100 * (chosen[1] + 0.5)) / before.width}%`;
    }
    const figures = [
      from.board.figure("Before", "red values"),
      to.board.figure("After", state.normalize ? "stretched to 0..255" : "rounded into 0..255"),
    ];
    const sum = arithmetic && el("p", { class: "arithmetic" }, typeset(arithmetic));
    replace(
      loupe,
      el("h2", {}, `Row ${chosen[0]}, column ${chosen[1]}`),
      el("div", { class: "figures close-up" }, ...figures, sum),
    );
  }

  /** @param {number[]} pixel */
  function choose(pixel) {
    chosen = pixel;
    inspect().catch(report);
  }

  /** @param {FileList | null} files */
  function open(files) {
    if (files && files[0]) drawFile(before, files[0]).then(() => update({}), report);
  }

  const picker = el("input", { type: "file", accept: "image/*", "aria-label": "Picture" });
  picker.addEventListener("change", () => open(picker.files));
  const source = [
    field([picker, el("p", { class: "hint" }, "Or drop one on the page.")], () => {}, {
      blames: ["input"],
    }),
  ];
  const effect = [
    choice("Effect", "effect"),
    choice("Shape", "element", { shown: isMorphology }),
    sliders("Size", "span", [""], { step: 2, shown: hasSize, blames: ["filter"] }),
    weightsField(),
    choice("Border", "border", { shown: () => !isMorphology() }),
    toggle("Normalize", "normalize"),
  ];
  const frames = [before, after].map((canvas, i) =>
    el(
      "figure",
      {},
      el("figcaption", {}, el("b", {}, i ? "After" : "Before")),
      el("div", { class: "frame" }, canvas, pins[i]),
    ),
  );
  const stage = el(
    "div",
    { class: "stack" },
    el(
      "section",
      { class: "card" },
      el("div", { class: "head" }, title, timing),
      el("div", { class: "pair" }, ...frames),
    ),
    loupe,
  );

  for (const canvas of [before, after]) {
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
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer || !event.dataTransfer.files.length) return;
    event.preventDefault();
    update({ view: "image" });
    open(event.dataTransfer.files);
  });

  function request() {
    const { route, args } = effectCall();
    return {
      call: { route, args: state.normalize ? { ...args, normalize: true } : args },
      takesPicture: true,
    };
  }

  return {
    controls: [...source, ...effect],
    panels: [group("Picture", source), group("Filter", effect)],
    stage,
    request,
    async render(isLast) {
      const pixels = penOf(before).getImageData(0, 0, before.width, before.height);
      const size = { width: pixels.width, height: pixels.height };
      const { route, args } = request().call;
      const reply = await send(
        `${route}?${toQuery({ ...args, ...size, format: "rgba" })}`,
        pixels.data,
      );
      pixels.data.set(new Uint8Array(await reply.arrayBuffer()));
      if (!isLast()) return;
      Object.assign(after, size);
      penOf(after).putImageData(pixels, 0, 0);
      title.textContent = WORDS.effect[state.effect];
      timing.textContent = `${size.width}×${size.height}, computed in ${String(reply.headers.get("Server-Timing")).split("=").pop()} ms`;
      await inspect();
    },
  };
}
