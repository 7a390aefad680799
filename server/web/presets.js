// The first nine are the worked examples that are often quoted for TensorFlow's padding.

const ROW = { size: [1, 13], kernel: [1, 6], stride: [1, 5] };
const POOL = { op: "max_pool2d", size: [2, 3], kernel: [2, 2] };
const QUARTERS = "0.0.0.0:1/4,0.0.0.1:1/4,0.0.1.0:1/4,0.0.1.1:1/4";
const COLUMN = {
  size: [3, 2],
  kernel: [2, 2],
  stride: [1, 1],
  pattern: "ones",
  input: "0.0.0:2,0.0.1:2",
};

/** @type {Record<string, Partial<import("./settings.js").State>>} */
export const PRESETS = {
  "VALID drops 12 and 13": { ...ROW, mode: "valid" },
  "SAME pads 1 before, 2 after": ROW,
  "Max pool of 2×3, VALID": { ...POOL, mode: "valid" },
  "Max pool of 2×3, SAME": POOL,
  "Ones, 22×22, kernel and stride 5": {
    size: [22, 22],
    kernel: [5, 5],
    stride: [5, 5],
    pattern: "ones",
  },
  "SAME on 5×2, with a kernel of 3×2": {
    size: [5, 2],
    kernel: [3, 2],
    stride: [2, 1],
    pattern: "ones",
  },
  "Explicit padding of 3×3": {
    size: [3, 3],
    kernel: [2, 2],
    stride: [1, 1],
    pattern: "ones",
    mode: "explicit",
    pads: [1, 0, 2, 1],
  },
  "Convolution counts the zeros": { ...COLUMN, filter: QUARTERS },
  "An average does not": { ...COLUMN, op: "avg_pool2d" },
  "Max pool of negative numbers": { op: "max_pool2d", pattern: "negative" },
  "Dilated convolution": { size: [7, 7], stride: [1, 1], dilation: [2, 2] },
  "Ceil mode overhangs": { op: "avg_pool2d", dialect: "pytorch", mode: "explicit", ceil: true },
  "Transposed: a checkerboard": { op: "conv_transpose2d", size: [4, 4], pattern: "ones" },
  "Two channels in, two out": { size: [4, 4], channels: [2, 2], biased: true },
  "Depthwise: a group for each channel": { size: [4, 4], channels: [3, 3], groups: [3] },
  "int8: rounding, step by step": {
    dialect: "tflite",
    numbers: "int8",
    size: [4, 4],
    biased: true,
  },
};
