import { drawAge, drawCard, isOpen, STEPS } from "./card.js";
import { arrange, call, find, follow, rest, say, visible } from "./hub.js";
import { play } from "./sound.js";
import { Taps } from "./taps.js";

const COLUMNS = { paid: "new", accepted: "new", preparing: "making", ready: "ready", completed: "ready" };
const REMIND_EVERY = 20000;
const TOAST_LASTS = 8000;
// The second half of a double tap would land on whichever card has slid under the finger.
const DEAF_AFTER_TAP = 350;

let state;
let clockAhead = 0;
let linked = true;
let drawn = new Map();
let rejecting;
let toastTimer;

const now = () => Date.now() - clockAhead;
const clock = (at) => new Date(at + state.utc_offset).toISOString().slice(11, 16);

const taps = new Taps({
  onChange: draw,
  onRefusal: ({ number }) => toast(number ? say("refused", number) : say("failed")),
});

function show(selector, text) {
  const target = find(selector);
  target.hidden = !text;
  if (target.textContent !== (text || "")) target.textContent = text || "";
}

function toast(text) {
  show("#toast", text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(show, TOAST_LASTS, "#toast", "");
}

// withTaps returns a card as it will be once the hub has this screen's taps, or null if it will be gone.
function withTaps(known) {
  const card = { ...known };
  for (const tap of taps.all) {
    const { order, from, to, reason, events } = tap.body;
    if (events) card.notices = card.notices.filter((id) => !events.includes(id));
    if (order !== card.id || STEPS.indexOf(to) <= STEPS.indexOf(card.status)) continue;
    if (to === "cancelled" && from !== card.status) continue;
    Object.assign(card, { status: to, unsent: taps.stuck && taps.unsent.includes(tap) });
    Object.assign(card, to === "cancelled" ? { reason, rejected: true } : { furthest: to, since: (tap.shownAt ??= now()) });
  }
  return isOpen(card) || card.notices.length > 0 || card.rejected ? card : null;
}

function draw() {
  if (!state) return;
  const before = drawn;
  drawn = new Map();
  const columns = { new: [], making: [], ready: [] };
  const cards = state.cards.map(withTaps).filter(Boolean);
  // Notices come first, so that none is out of sight at the foot of a long column.
  const urgent = (card) => card.notices.length > 0 || !isOpen(card);
  for (const card of cards.sort((a, b) => urgent(b) - urgent(a))) {
    const key = JSON.stringify(card);
    const old = before.get(card.id);
    const node = old?.key === key ? old.node : drawCard(card);
    drawn.set(card.id, { card, key, node, focus: old?.node !== node && old?.node.contains(document.activeElement) });
    columns[COLUMNS[card.furthest]].push(node);
  }
  for (const [name, nodes] of Object.entries(columns)) {
    arrange(find(`#${name} .cards`), nodes);
    find(`#${name} h2 b`).textContent = nodes.filter((node) => isOpen(drawn.get(node.dataset.order).card)).length;
  }
  for (const { node, focus } of drawn.values()) if (focus) find(".wide", node)?.focus({ preventScroll: true });
  for (const [id, { card, node }] of drawn) {
    if (card.notices.length > (before.get(id)?.card.notices.length ?? 0)) node.scrollIntoView({ block: "nearest" });
  }
  drawStore();
  tick();
}

const cancellations = () => [...drawn.values()].map(({ card }) => card).filter((card) => card.status === "cancelled");

function drawStore() {
  const pause = state.paused_until ? say("pausedUntil", clock(state.paused_until)) : say("paused");
  show("#closed", { paused: pause, disabled: say("disabled") }[state.state] ?? (state.receiver_down && say("receiverDown")));
  show("#trouble", state.trouble && say("trouble", state.trouble));
  show("#unsent", taps.stuck && taps.unsent.length > 0 && say("unsent", taps.unsent.length));
  show("#dismiss-all", cancellations().length > 3 && say("dismissAll", cancellations().length));
  find("#resume").hidden = state.state !== "paused";
  find("#pause").hidden = state.state === "paused" || state.state === "disabled";
}

function tick() {
  if (!state) return;
  show("#clock", clock(now()));
  for (const { card, node } of drawn.values()) if (isOpen(card)) drawAge(find(".age", node), card, now(), state.accept_within);
  for (const list of document.querySelectorAll(".cards")) countBelow(list);
}

function countBelow(list) {
  const edge = list.getBoundingClientRect().bottom - 60;
  const below = [...list.children].filter((node) => node.getBoundingClientRect().top > edge).length;
  show(`#${list.parentNode.id} .more`, below > 0 && say("moreBelow", below));
}

// announce sounds for what is new in a state. Whatever comes twice is known by its id.
function announce(next) {
  const notices = new Set(state?.cards.flatMap((card) => card.notices));
  const orders = new Set(state?.cards.map((card) => card.id));
  const alarming = next.cards.filter((card) => card.notices.some((id) => !notices.has(id)) && !drawn.get(card.id)?.card.rejected);
  const pinged = next.pings.some((id) => !state?.pings.includes(id));
  if (alarming.some((card) => card.status === "cancelled")) play("cancel");
  else if (pinged || alarming.length > 0 || next.cards.some((card) => !orders.has(card.id))) play("order");
  if (pinged) toast(say("ping"));
}

const painted = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
let confirming = false;

// confirmShown lets the hub settle events, but only after they have been painted where someone can see them.
async function confirmShown() {
  if (confirming) return;
  confirming = true;
  while (state.events.length > 0) {
    const shown = state;
    await painted();
    if (!visible()) break;
    if (await call("shown", { events: shown.events }).catch(() => null)) shown.events = [];
    else await rest();
  }
  confirming = false;
}

const move = (card, to, reason) => taps.add("move", { order: card.id, from: card.status, to, reason }, card.number);

function onCardTap(event) {
  const action = event.target.dataset.action;
  const main = event.currentTarget;
  if (!action || main.classList.contains("deaf")) return;
  main.classList.add("deaf");
  setTimeout(() => main.classList.remove("deaf"), DEAF_AFTER_TAP);
  const { card } = drawn.get(event.target.closest(".card").dataset.order);
  if (action === "next") move(card, STEPS[STEPS.indexOf(card.status) + 1]);
  if (action === "dismiss") taps.add("dismiss", { events: card.notices });
  if (action === "reject") {
    rejecting = card;
    find("#reject-title").textContent = say("rejectTitle", card.number);
    find("#rejecting form").reset();
    find("#rejecting").showModal();
  }
}

const on = (selector, type, listener) => document.querySelectorAll(selector).forEach((target) => target.addEventListener(type, listener));
const reason = find("#rejecting input");

on("main", "click", onCardTap);
on(".cards", "scroll", ({ target }) => countBelow(target));
on(".more", "click", ({ target }) => target.previousSibling.scrollBy({ top: target.previousSibling.clientHeight * 0.8, behavior: "smooth" }));
on(".back", "click", ({ target }) => target.closest("dialog").close());
on("#rejecting [type=button]:not(.back)", "click", ({ target }) => (reason.value = target.textContent));
on("#rejecting", "submit", () => move(rejecting, "cancelled", reason.value.trim()));
on("#dismiss-all", "click", () => cancellations().forEach((card) => taps.add("dismiss", { events: card.notices })));
on("#pause", "click", () => find("#pausing").showModal());
on("#resume", "click", () => taps.add("pause", { paused: false }));
on("#pausing [value]", "click", ({ target }) => {
  const minutes = Number(target.value);
  taps.add("pause", { paused: true, until: minutes ? new Date(now() + minutes * 60000) : undefined });
});

setInterval(tick, 1000);
setInterval(() => {
  if (!linked) play("lost");
  else if ([...drawn.values()].some(({ card }) => card.status === "paid")) play("order");
}, REMIND_EVERY);

follow({
  onAsk: () => taps.stateAsked(),
  onState(next) {
    announce(next);
    state = next;
    clockAhead = Date.now() - next.now;
    taps.stateArrived();
    draw();
    confirmShown();
  },
  onLink(up) {
    if (linked && !up) play("lost");
    linked = up;
    show("#link", say(up ? "live" : "notLive"));
  },
});
