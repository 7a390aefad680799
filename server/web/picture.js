// The image view's picture: on a canvas, and compressed for the way to the server.
import { Refusal } from "./api.js";

const LONGEST_SIDE = 1600;
const LARGEST_UPLOAD = 900000; // bytes; a stock nginx takes a body of 1 MiB

/**
 * `isExact` says that the file is a PNG small enough for the reply to be one too.
 * @typedef {{file: Blob, isExact: boolean, isOpaque: boolean}} Upload
 */

/** @param {HTMLCanvasElement} canvas */
export function penOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (
    canvas.getContext("2d", { willReadFrequently: true })
  );
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {ImageBitmap} bitmap
 * @param {number} scale
 */
export function draw(canvas, bitmap, scale = 1) {
  canvas.width = Math.ceil(bitmap.width * scale);
  canvas.height = Math.ceil(bitmap.height * scale);
  canvas.style.setProperty("--ratio", String(canvas.width / canvas.height));
  penOf(canvas).imageSmoothingQuality = "high";
  penOf(canvas).drawImage(bitmap, 0, 0, canvas.width, canvas.height);
}

/**
 * A browser that cannot write the type writes a PNG.
 * @param {HTMLCanvasElement} canvas
 * @param {string} type
 * @returns {Promise<Blob>}
 */
function encode(canvas, type) {
  return new Promise((resolve) =>
    canvas.toBlob((blob) => resolve(/** @type {Blob} */ (blob)), type, 0.9),
  );
}

/**
 * @param {HTMLCanvasElement} canvas
 * @returns {Promise<Upload>}
 */
export async function compress(canvas) {
  const { data } = penOf(canvas).getImageData(0, 0, canvas.width, canvas.height);
  const isOpaque = data.every((sample, i) => i % 4 !== 3 || sample === 255);
  const png = await encode(canvas, "image/png");
  if (png.size <= LARGEST_UPLOAD / 2) return { file: png, isExact: true, isOpaque };
  return {
    file: await encode(canvas, isOpaque ? "image/jpeg" : "image/webp"),
    isExact: false,
    isOpaque,
  };
}

/**
 * Shrinks the picture until its upload is small enough. The canvas then holds what the server gets.
 * @param {HTMLCanvasElement} canvas
 * @param {File} file
 */
export async function openPicture(canvas, file) {
  const bitmap = await createImageBitmap(file).catch(() =>
    Promise.reject(
      new Refusal(`${file.name} is not a picture that this browser reads.`, 415, "input"),
    ),
  );
  for (
    let scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
    ;
    scale *= 0.75
  ) {
    draw(canvas, bitmap, scale);
    const upload = await compress(canvas);
    if (upload.file.size > LARGEST_UPLOAD) continue;
    draw(canvas, await createImageBitmap(upload.file));
    return upload;
  }
}
