// What the page shows. It lives in the URL's fragment, and only known words and numbers get in.

/** @type {Record<string, string>} Each dialect's title, once the server has listed them. */
const DIALECTS = {};
export const OPS = {
  conv2d: "Convolution",
  conv_transpose2d: "Transposed convolution",
  max_pool2d: "Max pool",
  avg_pool2d: "Average pool",
  dilation2d: "Dilation",
  erosion2d: "Erosion",
};
export const MODES = {
  valid: "Valid",
  same: "Same",
  same_lower: "Same, lower",
  explicit: "Explicit",
};
export const FILLS = {
  usual: "As the framework does",
  0: "Zeros",
  ignored: "Ignored",
  reflect: "Reflect",
  symmetric: "Symmetric",
  edge: "Edge",
  wrap: "Wrap",
};
export const PATTERNS = { count: "1, 2, 3, ...", ones: "Ones", negative: "-1, -2, -3, ..." };
export const EFFECTS = {
  gaussian: "Gaussian blur",
  box: "Box blur",
  sharpen: "Sharpen",
  sobel_x: "Sobel, across",
  sobel_y: "Sobel, down",
  laplacian: "Laplacian",
  custom: "Your own 3×3",
  dilation: "Dilation",
  erosion: "Erosion",
  opening: "Opening",
  closing: "Closing",
  gradient: "Morphological gradient",
};
export const ELEMENTS = { disk: "Disk", square: "Square", cross: "Cross" };
export const BORDERS = { edge: "Edge", reflect: "Reflect", 0: "Zeros" };
export const VIEWS = { grid: "Grid", compare: "Compare", image: "Image" };
export const LANGUAGES = { curl: "curl", python: "Python", fetch: "fetch" };

/** Settings that end in 2 are for the second framework of the compare view. */
const DEFAULTS = {
  view: "grid",
  language: "curl",
  op: "conv2d",
  dialect: "tensorflow",
  dialect2: "pytorch",
  mode: "same",
  mode2: "explicit",
  pads: [1, 1, 1, 1], // top, left, bottom, right
  pads2: [1, 1, 1, 1],
  ceil: false,
  ceil2: false,
  size: [6, 6],
  kernel: [3, 3],
  stride: [2, 2],
  dilation: [1, 1],
  fill: "usual",
  pattern: "count",
  input: /** @type {number[]} */ ([]), // edited cells, or none for the pattern
  filter: /** @type {number[]} */ ([]),
  effect: "gradient",
  element: "disk",
  span: [5],
  border: "edge",
  normalize: false,
  weights: [-2, -1, 0, -1, 1, 1, 0, 1, 2],
};

/** @typedef {typeof DEFAULTS} State */
/** @typedef {{[K in keyof State]: State[K] extends string ? K : never}[keyof State]} WordKey */
/** @typedef {{[K in keyof State]: State[K] extends boolean ? K : never}[keyof State]} FlagKey */
/** @typedef {keyof typeof RANGES} RangeKey */

/** @type {Record<string, Record<string, string>>} */
export const WORDS = {
  view: VIEWS,
  language: LANGUAGES,
  op: OPS,
  dialect: DIALECTS,
  dialect2: DIALECTS,
  mode: MODES,
  mode2: MODES,
  fill: FILLS,
  pattern: PATTERNS,
  effect: EFFECTS,
  element: ELEMENTS,
  border: BORDERS,
};
export const RANGES = {
  size: [1, 24],
  kernel: [1, 7],
  stride: [1, 6],
  dilation: [1, 4],
  pads: [0, 4],
  pads2: [0, 4],
  span: [1, 51],
};

/** @type {State} */
export const state = { ...DEFAULTS };

/** @type {(() => void)[]} */
export const listeners = [];

/**
 * @param {string} name
 * @param {string} text
 * @param {State[keyof State]} usual
 */
function parse(name, text, usual) {
  if (typeof usual === "boolean") return text === "true";
  if (typeof usual === "string") return Object.keys(WORDS[name]).includes(text) ? text : usual;
  const numbers = text.split(",").map(Number);
  const range = RANGES[/** @type {RangeKey} */ (name)];
  /** @param {number} n */
  const fits = (n) => (range ? Number.isInteger(n) && n >= range[0] && n <= range[1] : isFinite(n));
  return numbers.every(fits) && [0, numbers.length].includes(usual.length) ? numbers : usual;
}

let fragment = new URLSearchParams();

/** @param {(keyof State)[]} names */
function takeFromFragment(names) {
  for (const name of names) {
    const text = fragment.get(name);
    Object.assign(state, { [name]: text ? parse(name, text, DEFAULTS[name]) : DEFAULTS[name] });
  }
}

export function readFragment() {
  fragment = new URLSearchParams(location.hash.slice(1));
  takeFromFragment(/** @type {(keyof State)[]} */ (Object.keys(DEFAULTS)));
  for (const listener of listeners) listener();
}

/**
 * The dialects that the fragment names can be checked only now, so they are read again.
 * @param {Record<string, string>} titles
 */
export function setDialects(titles) {
  Object.assign(DIALECTS, titles);
  takeFromFragment(/** @type {const} */ (["dialect", "dialect2"]).filter((n) => fragment.has(n)));
}

let pendingWrite = 0;

function writeFragment() {
  const changed = Object.entries(state).filter(
    ([name, value]) => String(value) !== String(DEFAULTS[/** @type {keyof State} */ (name)]),
  );
  history.replaceState(null, "", `#${changed.map((pair) => pair.join("=")).join("&")}`);
}

/** @param {Partial<State>} changes */
export function update(changes) {
  if (changes.size || changes.pattern) state.input = [];
  if (changes.kernel || changes.op) state.filter = [];
  Object.assign(state, changes);
  clearTimeout(pendingWrite); // Safari refuses more than a few writes a second
  pendingWrite = setTimeout(writeFragment, 150);
  for (const listener of listeners) listener();
}

/** @param {Partial<State>} preset */
export function reset(preset) {
  update({ ...DEFAULTS, view: state.view, language: state.language, ...preset });
}
