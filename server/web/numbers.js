// Numbers as people type them, and as a cell shows them.

/** @typedef {import("./api.js").Value} Value */

const DECIMAL = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const GROUPED = /^[+-]?[1-9]\d{0,2},\d{3}$/;
const MOST_CHARACTERS = 8;

/** @param {string} text */
function readDecimal(text) {
  return DECIMAL.test(text) && !GROUPED.test(text) ? Number(text.replace(",", ".")) : NaN;
}

/**
 * Reads a number or a fraction, with a decimal point or comma. Anything else is NaN.
 * @param {string} text
 */
export function readNumber(text) {
  const parts = text.replace("−", "-").split("/");
  const [above, below = 1] = parts.map((part) => readDecimal(part.trim()));
  return parts.length <= 2 && isFinite(above / below) ? above / below : NaN;
}

/**
 * Returns what to ask about the text, or "" if it is a number.
 * @param {string} text
 */
export function doubtAbout(text) {
  if (!isNaN(readNumber(text))) return "";
  if (!GROUPED.test(text)) return "Type a number, such as 2.5 or 1/9.";
  return `Is that ${text.replace(",", "")} or ${text.replace(",", ".")}? Type it that way.`;
}

/**
 * @param {string} row
 */
function splitRow(row) {
  if (/[\t;]/.test(row)) return row.split(/[\t;]/);
  const commasSeparate = /,\s/.test(row) || !/\s/.test(row);
  return row.split(commasSeparate ? /\s*,\s*/ : /\s+/);
}

/**
 * The cells of a matrix as a spreadsheet, NumPy, PyTorch or MATLAB prints it.
 * @param {string} text
 */
export function splitMatrix(text) {
  const inner = text.includes("[") ? text.slice(text.indexOf("["), text.lastIndexOf("]")) : text;
  const rowEnd = /\].*\[/s.test(inner) ? /\][\s,\]]*\[/ : /\n/.test(inner.trim()) ? /\n/ : /;/;
  const rows = inner.split(rowEnd).map((row) => row.replace(/[[\]\n]/g, " ").trim());
  return rows
    .filter(Boolean)
    .map((row) => splitRow(row.replace(/[,;]$/, "")).map((cell) => cell.trim()));
}

/**
 * The value in full if it is short, and otherwise rounded and marked so.
 * @param {Value} value
 */
export function abridged(value) {
  const whole = String(value).replace("Infinity", "∞");
  const number = typeof value === "string" ? readNumber(value) : value;
  if (whole.length <= MOST_CHARACTERS || isNaN(number)) return whole;
  const size = Math.abs(number);
  if (size >= 1e7 || size < 1e-3) return `≈${number.toExponential(1).replace("+", "")}`;
  return `≈${size >= 1000 ? Math.round(number) : Number(number.toPrecision(size < 1 ? 2 : 4))}`;
}

/** @param {string} formula */
export function typeset(formula) {
  return formula.replace(/ x /g, "\u00a0×\u00a0");
}

/** @param {number[]} sizes */
export function times(sizes) {
  return sizes.join("×");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} length */
export function range(length) {
  return Array.from({ length }, (_, i) => i);
}

/** @param {string} words */
export function sentence(words) {
  return words[0].toUpperCase() + words.slice(1) + (/[.?]$/.test(words) ? "" : ".");
}
