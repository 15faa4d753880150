import array, { advance, drop, paint } from "./reaction.mjs";

const canvas = document.getElementById("dish"), { width, height } = canvas;
const form = document.getElementById("controls"), { pattern, pause, restart } = form.elements;
const slider = (name) => form.querySelector(`input[name=${name}]`);
const show = (id, text) => { document.getElementById(id).textContent = text; };

// These stay in the module's memory, so a call copies nothing.
const u = array("float32", [height + 2, width + 2]), v = array("float32", [height + 2, width + 2]);
const pixels = array("uint8", [height, width, 4]);
let step = 0, rate = 0, running = !matchMedia("(prefers-reduced-motion: reduce)").matches;

function draw() {
  const covered = paint(v, pixels), { buffer, byteOffset, length } = pixels.data;
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(buffer, byteOffset, length), width), 0, 0);
  show("step", step.toLocaleString("en"));
  show("covered", `${(100 * covered).toFixed(1)}%`);
}

function seed() {
  u.data.fill(1);
  v.data.fill(0);
  for (let n = 0; n < 28; n++) drop(u, v, width * Math.random(), height * Math.random(), 4 + 4 * Math.random());
  step = 0;
  draw();
}

function frame() {
  if (running) {
    const steps = slider("speed").valueAsNumber, start = performance.now();
    advance(u, v, slider("feed").valueAsNumber, slider("kill").valueAsNumber, steps);
    const latest = (width * height * steps) / Math.max(performance.now() - start, 0.1) / 1000;
    rate = rate ? 0.95 * rate + 0.05 * latest : latest;
    step += steps;
    show("rate", rate.toFixed(0));
    draw();
  }
  requestAnimationFrame(frame);
}

function showControls() {
  for (const name of ["feed", "kill"]) show(name, slider(name).valueAsNumber.toFixed(4));
  show("speed", slider("speed").value);
  pause.textContent = running ? "Pause" : "Play";
}

canvas.onpointerdown = canvas.onpointermove = (event) => {
  if (!event.buttons) return;
  const scale = width / canvas.clientWidth;
  drop(u, v, 1 + event.offsetX * scale, 1 + event.offsetY * scale, 6);
  draw();
};
form.oninput = ({ target }) => {
  if (target === pattern) {
    [slider("feed").value, slider("kill").value] = pattern.value.split(" ");
    seed();
  } else if (target.name !== "speed") {
    pattern.value = "";
  }
  showControls();
};
pause.onclick = () => { running = !running; showControls(); };
restart.onclick = seed;

form.querySelector("fieldset").disabled = false;
show("status", "Drag across the dish to put in more.");
showControls();
seed();
frame();
