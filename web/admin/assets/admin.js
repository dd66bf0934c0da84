"use strict";

const askEvery = 1000;
const askEveryWhileHidden = 15000;
const answerWithin = 4000;
const staleAfter = 3000;

const main = document.getElementById("main");
const dialog = document.getElementById("dialog");

// keepLive morphs the page into its latest self, which leaves focus, scroll and typed text alone.
function keepLive() {
  const freshness = document.getElementById("freshness");
  const banner = document.getElementById("unreachable");
  let updatedAt = Date.now();
  let failing = false;
  let asking = false;
  let shown = "";
  let next;

  async function ask() {
    if (asking) return;
    asking = true;
    clearTimeout(next);
    const giveUp = new AbortController();
    const timeout = setTimeout(() => giveUp.abort(), answerWithin);
    try {
      const answer = await fetch(location.href, { headers: { "Orderhub-Live": "1" }, signal: giveUp.signal });
      const refused = answer.status === 401 || answer.status === 403;
      // A reload leads to the login. It waits for a dialog, which may show a link that is shown only once.
      if (refused && !dialog.open) location.reload();
      if (!answer.headers.has("Orderhub-Live")) throw new Error("not the hub's page");
      const text = await answer.text();
      if (text !== shown) await htmx.swap({ text, target: main, sourceElement: main, swap: "innerMorph" });
      [shown, updatedAt, failing] = [text, Date.now(), false];
    } catch {
      failing = true;
    }
    clearTimeout(timeout);
    asking = false;
    next = setTimeout(ask, document.hidden ? askEveryWhileHidden : askEvery);
    showAge();
  }

  function showAge() {
    const age = Date.now() - updatedAt;
    const seconds = Math.floor(age / 1000);
    const { now, seconds: inSeconds, minutes: inMinutes } = freshness.dataset;
    freshness.textContent =
      seconds < 2 ? now : seconds < 120 ? inSeconds.replace("#", seconds) : inMinutes.replace("#", Math.floor(seconds / 60));
    const unreachable = failing && age > staleAfter;
    document.body.dataset.state = unreachable ? "unreachable" : age > staleAfter ? "stale" : "live";
    banner.hidden = !unreachable;
    document.title = (unreachable ? "⚠ " : "") + document.title.replace(/^⚠ /, "");
  }

  document.addEventListener("visibilitychange", () => document.hidden || ask());
  setInterval(showAge, 500);
  showAge();
  next = setTimeout(ask, askEvery);
}

function focusForm(within) {
  const first = within.querySelector("input:not([type=hidden]):not([type=radio]), input:checked, select");
  (first ?? within.querySelector("footer .button"))?.focus();
  within.querySelector("#refusal:not([hidden])")?.scrollIntoView({ block: "nearest" });
}

function handleDialogs() {
  dialog.addEventListener("htmx:after:settle", () => {
    if (!dialog.open) dialog.showModal();
    focusForm(dialog);
  });
  dialog.addEventListener("htmx:error", () => {
    const refusal = document.getElementById("refusal");
    refusal.lastElementChild.textContent = dialog.dataset.noAnswer;
    refusal.hidden = false;
  });
  dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  // Without HTTPS there is no navigator.clipboard.
  if (navigator.clipboard) await navigator.clipboard.writeText(code.textContent);
  else if (!document.execCommand("copy")) return;
  button.textContent = button.dataset.copied;
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("a, button");
  if (!control) {
    if (getSelection().isCollapsed) event.target.closest("tr.linked")?.querySelector("a").click();
  } else if (control.dataset.language) {
    document.cookie = `orderhub_language=${control.dataset.language}; path=/; max-age=31536000; samesite=lax`;
    location.replace(location.pathname + location.search);
  } else if (control.dataset.copied) {
    copy(control);
  } else if ("close" in control.dataset && dialog?.open) {
    event.preventDefault();
    dialog.close();
  }
});

if (main) {
  keepLive();
  handleDialogs();
  for (const current of document.querySelectorAll("nav [aria-current]")) {
    const strip = current.parentElement;
    strip.scrollLeft = current.offsetLeft - (strip.clientWidth - current.clientWidth) / 2;
  }
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select") || dialog.open) return;
    event.preventDefault();
    document.getElementById("search").select();
  });
} else {
  focusForm(document);
}
