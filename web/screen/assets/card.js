import { element, say } from "./hub.js";

const MINUTE = 60000;

export const STEPS = ["paid", "accepted", "preparing", "ready", "completed", "cancelled"];
const NEXT_LABEL = { paid: "toAccepted", accepted: "toPreparing", preparing: "toReady", ready: "toCompleted" };

export const isOpen = (card) => card.status in NEXT_LABEL;

function button(action, className, label, card) {
  const made = element("button", className, label);
  made.dataset.action = action;
  made.setAttribute("aria-label", `${label} ${card.number}`);
  return made;
}

const flag = (className, text, detail) => element("p", `flag ${className}`, element("strong", "", text), detail && element("span", "", detail));

function flags(card) {
  if (card.status === "cancelled") {
    return [flag("stop", say(card.furthest === "ready" ? "cancelledMade" : "cancelled"), card.reason === "undelivered" ? say("undelivered") : card.reason)];
  }
  return [
    card.notices.length > 0 && flag("", say("reprint"), card.status === "completed" && say("collected")),
    card.frozen && flag("", say("frozen")),
  ];
}

function actions(card) {
  if (card.notices.length > 0) return [button("dismiss", "wide", say("dismiss"), card)];
  if (!isOpen(card)) return [];
  return [button("reject", "quiet", say("reject"), card), button("next", "main wide", say(NEXT_LABEL[card.status]), card)];
}

function drawItem(item) {
  return element("li", "",
    element("b", item.quantity > 1 ? "many" : "", `${item.quantity}×`),
    element("div", "",
      element("strong", "", item.name),
      item.options.length > 0 && element("span", "options", item.options.join(" · ")),
      item.note && element("span", "note", item.note)));
}

export function drawCard(card) {
  const who = [card.customer, card.phone, card.address].filter(Boolean).join(" · ");
  const made = element("article", `card ${card.status}`,
    element("header", "",
      element("h3", "", String(card.number)),
      isOpen(card) && element("time", "age"),
      element("span", `type ${card.type}`, card.table ? `${say(card.type)} · ${say("table", card.table)}` : say(card.type))),
    ...flags(card),
    element("ul", "", ...card.items.map(drawItem)),
    card.note && element("p", "note", card.note),
    who && element("p", "who", who),
    card.unsent && element("p", "unsent", say("sending")),
    element("footer", "", ...actions(card)));
  made.dataset.order = card.id;
  return made;
}

// An order's age counts from its payment, and once it is ready, from then.
export function drawAge(label, card, now, acceptWithin) {
  const age = now - (card.status === "ready" ? card.since : card.paid_at);
  const lateAt = { paid: acceptWithin, ready: 20 * MINUTE }[card.status] ?? 10 * MINUTE;
  const minutes = Math.floor(age / MINUTE);
  const length = minutes < 1 ? say("justNow") : minutes < 120 ? say("minutes", minutes) : say("hours", Math.floor(minutes / 60));
  const text = age >= lateAt ? `${say("late")} · ${length.replace(" ", "\u00a0")}` : length;
  if (label.textContent !== text) label.textContent = text;
  label.dataset.level = age >= lateAt ? "late" : age >= lateAt / 2 ? "slow" : "";
}
