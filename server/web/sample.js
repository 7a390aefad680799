// A picture with something for every filter: soft and hard edges, thin lines, specks and text.

export const SAMPLE_SIZE = [640, 440];

/** @param {CanvasRenderingContext2D} pen */
export function drawSample(pen) {
  const [width, height] = SAMPLE_SIZE;
  let seed = 7;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;

  const sky = pen.createLinearGradient(0, 0, 0, height * 0.7);
  ["#14194a", "#7a3b8f", "#f2705a", "#ffd27a"].forEach((colour, i) =>
    sky.addColorStop(i / 3, colour),
  );
  pen.fillStyle = sky;
  pen.fillRect(0, 0, width, height);
  pen.fillStyle = "#fff";
  for (let i = 0; i < 70; i++) pen.fillRect((random() * width) | 0, (random() * 150) | 0, 2, 2);
  pen.fillStyle = "#fff3c4";
  pen.arc(470, 225, 58, 0, 2 * Math.PI);
  pen.fill();

  ["#8a3f78", "#4a2a6b", "#1d1b45"].forEach((colour, ridge) => {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.moveTo(0, height);
    for (let x = 0; x <= width; x += 40) pen.lineTo(x, 225 + 45 * ridge + 50 * random());
    pen.lineTo(width, height);
    pen.fill();
  });

  const colours = ["#ff5d5d", "#ffc145", "#3ddc97", "#46b1ff"];
  for (let i = 0, x = 36; i < 16; x += 2 * ++i + 6) {
    pen.fillStyle = colours[i % 4];
    pen.fillRect(x, 372, i + 1, 44);
  }
  pen.fillStyle = "#fff";
  for (let i = 0; i < 64; i++)
    if ((i + (i >> 4)) % 2) pen.fillRect(428 + 11 * (i % 16), 372 + 11 * (i >> 4), 11, 11);
  pen.font = "bold 76px sans-serif";
  pen.fillText("samepad", 34, 140);
}
