import { arrange, element, find, follow } from "./hub.js";

const TURN_EVERY = 6000;
const FRESH_FOR = 20000;

// The grids that the stylesheet has, by how many numbers each holds.
const GRIDS = { preparing: [8, 18], ready: [6, 12] };

let state;
let turn = 0;
const tiles = new Map();
const readySince = new Map();

function drawSide(side, used) {
  const numbers = state[side];
  const [roomy, tight] = GRIDS[side];
  const pages = Math.max(1, Math.ceil(numbers.length / tight));
  const page = turn % pages;
  const list = find(`#${side} ol`);
  list.classList.toggle("tight", numbers.length > roomy);
  find(`#${side} small`).textContent = pages > 1 ? `${page + 1} / ${pages}` : "";
  arrange(list, numbers.slice(page * tight, (page + 1) * tight).map((number) => {
    let key = `${side} ${number}`;
    while (used.has(key)) key += "+"; // yesterday's number may still be here beside today's
    used.add(key);
    if (!tiles.has(key)) tiles.set(key, element("li", number > 999 ? "long" : "", String(number)));
    const tile = tiles.get(key);
    tile.classList.toggle("fresh", side === "ready" && Date.now() - readySince.get(number) < FRESH_FOR);
    return tile;
  }));
}

function draw() {
  const used = new Set();
  drawSide("preparing", used);
  drawSide("ready", used);
  for (const key of tiles.keys()) if (!used.has(key)) tiles.delete(key);
}

follow({
  onState(next) {
    for (const number of readySince.keys()) if (!next.ready.includes(number)) readySince.delete(number);
    for (const number of next.ready) {
      if (readySince.has(number)) continue;
      readySince.set(number, state ? Date.now() : 0);
      turn = 0; // the latest are on the first page
    }
    state = next;
    draw();
  },
});

setInterval(() => {
  turn++;
  if (state) draw();
}, TURN_EVERY);
