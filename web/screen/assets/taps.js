// Taps go to the hub one at a time, in their order, until each is answered. They are stored, so a reload loses none.

import { call, path, rest } from "./hub.js";

const KEY = `taps ${path}`;

// Where storage is full or switched off, as in some kiosk apps, taps last as long as the page.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export class Taps {
  // Answered taps count until a state arrives that was asked for after their answer.
  answered = [];
  covered = 0;
  sending = false;
  stuck = false;

  constructor({ onChange, onRefusal }) {
    this.onChange = onChange;
    this.onRefusal = onRefusal;
    this.unsent = withStorage((storage) => JSON.parse(storage.getItem(KEY))) ?? [];
    this.send();
  }

  get all() {
    return [...this.answered, ...this.unsent];
  }

  // number is the pickup number to name if the hub refuses the tap.
  add(what, body, number) {
    this.unsent.push({ what, body, number });
    this.save();
    this.send();
    this.onChange();
  }

  stateAsked() {
    this.covered = this.answered.length;
  }

  stateArrived() {
    this.answered.splice(0, this.covered);
    this.covered = 0;
  }

  save() {
    withStorage((storage) => storage.setItem(KEY, JSON.stringify(this.unsent)));
  }

  async send() {
    if (this.sending) return;
    this.sending = true;
    while (this.unsent.length) {
      const tap = this.unsent[0];
      const answer = await call(tap.what, tap.body).catch(() => null);
      this.stuck = !answer;
      if (answer) {
        this.unsent.shift();
        this.save();
        if (answer.refusal) this.onRefusal(tap);
        else this.answered.push(tap);
      }
      this.onChange();
      if (!answer) await rest();
    }
    this.sending = false;
  }
}
