// Every setting of the page: its default, and the words or the numbers that it may be.

/** @type {Record<string, string>} Each dialect's title, once the server has listed them. */
export const DIALECTS = {};

/** @type {Record<string, string>} The rules for rounding, likewise. */
export const ROUNDINGS = { usual: "As the framework does" };

const MODES = { valid: "Valid", same: "Same", same_lower: "Same, lower", explicit: "Explicit" };

/** Settings that end in 2 are for the second framework of the compare view. */
export const DEFAULTS = {
  view: "grid",
  language: "curl",
  line: "", // of code, if the grid was made from one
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
  extra: [0, 0], // a transposed convolution's output padding
  fill: "usual",
  channels: [1, 1], // in and out
  groups: [1],
  biased: false,
  activation: "linear",
  numbers: "float32",
  rounding: "usual",
  pattern: "count",
  // These hold what was typed over the defaults, as "place:number,place:number".
  input: "",
  filter: "",
  bias: "",
  scales: "",
  effect: "gradient",
  element: "disk",
  span: [5],
  border: "edge",
  normalize: false,
  weights: "-2,-1,0;-1,1,1;0,1,2",
  mask: "0,1,0;1,1,1;0,1,0",
  layers: "windows",
};

/** @typedef {typeof DEFAULTS} State */
/** @typedef {{[K in keyof State]: State[K] extends string ? K : never}[keyof State]} WordKey */
/** @typedef {{[K in keyof State]: State[K] extends boolean ? K : never}[keyof State]} FlagKey */
/** @typedef {keyof typeof RANGES} RangeKey */

/** @type {Record<string, Record<string, string>>} A string that is not here is free text. */
export const WORDS = {
  view: { grid: "Grid", compare: "Compare", check: "Check", model: "Model", image: "Image" },
  language: { curl: "curl", python: "Python", fetch: "fetch" },
  op: {
    conv2d: "Convolution",
    conv_transpose2d: "Transposed convolution",
    max_pool2d: "Max pool",
    avg_pool2d: "Average pool",
    dilation2d: "Dilation",
    erosion2d: "Erosion",
  },
  dialect: DIALECTS,
  dialect2: DIALECTS,
  mode: MODES,
  mode2: MODES,
  fill: {
    usual: "As the framework does",
    0: "Zeros",
    ignored: "Ignored",
    reflect: "Reflect",
    symmetric: "Symmetric",
    edge: "Edge",
    wrap: "Wrap",
  },
  activation: { linear: "None", relu: "ReLU", relu6: "ReLU6" },
  numbers: { float32: "float32", int8: "int8, quantized" },
  rounding: ROUNDINGS,
  pattern: { count: "1, 2, 3, ...", ones: "Ones", negative: "-1, -2, -3, ..." },
  effect: {
    gaussian: "Gaussian blur",
    box: "Box blur",
    sharpen: "Sharpen",
    sobel_x: "Sobel, across",
    sobel_y: "Sobel, down",
    laplacian: "Laplacian",
    custom: "Your own kernel",
    dilation: "Dilation",
    erosion: "Erosion",
    opening: "Opening",
    closing: "Closing",
    gradient: "Morphological gradient",
  },
  element: { disk: "Disk", square: "Square", cross: "Cross", custom: "Your own" },
  border: { edge: "Edge", reflect: "Reflect", 0: "Zeros" },
  layers: { windows: "Windows", marked: "Marked", all: "All" },
};

/** The least, the most that a slider offers, and the most that a layer or a link may bring. */
export const RANGES = {
  size: [1, 24, 48],
  kernel: [1, 7, 16],
  stride: [1, 6, 16],
  dilation: [1, 4, 18],
  pads: [0, 4, 18],
  pads2: [0, 4, 18],
  extra: [0, 3, 15],
  channels: [1, 4, 4],
  groups: [1, 4, 4],
  span: [1, 51, 51],
};

/**
 * @param {RangeKey} name
 * @param {number[]} numbers
 */
export function fitsRange(name, numbers) {
  const [least, , most] = RANGES[name];
  const fit = numbers.every((n) => Number.isInteger(n) && n >= least && n <= most);
  return fit && numbers.length === DEFAULTS[name].length;
}
