// What the kitchen screen and the board share: their words, and the line to the hub.

// The hub answers within five seconds even if nothing has happened.
const ANSWER_WITHIN = 9000;
const RETRY_AFTER = 1000;

export const { path, build } = document.body.dataset;
const words = JSON.parse(document.body.dataset.words);

export const say = (key, value) => words[key].replace("{}", () => value);
export const find = (selector, root = document) => root.querySelector(selector);
export const visible = () => document.visibilityState === "visible";
export const rest = () => new Promise((done) => setTimeout(done, RETRY_AFTER));

// element is the only maker of markup. Its children are nodes or text, so no user's text is ever parsed.
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// arrange gives a parent these children, and leaves alone those that are in place, so that a finger or the focus stays on them.
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, i) => {
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
  });
}

// reload never returns, so that no second try interrupts a slow one.
const reload = () => new Promise(() => location.reload());

// call returns the hub's answer. It throws if there is none, or only that of a proxy or a Wi-Fi login page.
export async function call(what, body, stopper = new AbortController()) {
  const timer = setTimeout(() => stopper.abort(), ANSWER_WITHIN);
  try {
    const request = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const response = await fetch(`${path}/${what}`, { ...request, signal: stopper.signal, redirect: "error" });
    if (response.status === 204) return {};
    const answer = await response.json();
    if (answer.code === "not_paired") await reload();
    if (response.ok && answer.heading) return { state: answer };
    if (response.status < 500 && answer.code) return { refusal: answer };
    throw new Error(`HTTP ${response.status}`);
  } finally {
    clearTimeout(timer);
  }
}

// follow shows each new state, for ever. Only one call is ever under way and
// each answer is whole, so an older state cannot land on top of a newer one.
export async function follow({ onAsk, onState, onLink }) {
  let revision = "";
  let stopper;
  let interrupted = false;
  let failures = 0;
  const askAfresh = () => {
    interrupted = true;
    stopper.abort();
  };
  document.addEventListener("visibilitychange", askAfresh);
  addEventListener("offline", askAfresh);
  document.addEventListener("visibilitychange", stayAwake);
  stayAwake();
  find("#unstarted").remove();

  for (;;) {
    stopper = new AbortController();
    interrupted = false;
    const began = performance.now();
    try {
      onAsk?.();
      const { state, refusal } = await call(`state?after=${revision}&visible=${visible()}`, undefined, stopper);
      if (refusal) throw new Error(refusal.detail);
      if (state && state.heading.build !== build) await reload();
      if (state) {
        find("#store").textContent = state.heading.store;
        onState(state);
        revision = state.heading.revision;
      }
      failures = 0;
      showLink(true, onLink);
    } catch {
      revision = "";
      // One quick failure may be no more than a connection that had gone stale.
      if (interrupted || (++failures === 1 && performance.now() - began < ANSWER_WITHIN)) continue;
      showLink(false, onLink);
      await rest();
    }
  }
}

function showLink(up, onLink) {
  document.body.dataset.link = up ? "up" : "down";
  find("#lost").hidden = up;
  onLink?.(up);
}

// Browsers offer this over HTTPS only, and may refuse it to save the battery.
function stayAwake() {
  if (visible()) navigator.wakeLock?.request("screen").catch(() => {});
}
