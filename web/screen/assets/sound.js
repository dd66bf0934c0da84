import { find } from "./hub.js";

// Each is a run of pitches in hertz.
const TUNES = { order: [659, 880, 1319], cancel: [523, 392, 262], lost: [330, 330] };
const NOTE_LASTS = 0.18;

const audio = new AudioContext();

// A browser keeps a page silent until it is touched, and may silence it again.
function showState() {
  find("#sound").hidden = audio.state === "running";
}
audio.addEventListener("statechange", showState);
showState();
document.addEventListener("click", () => audio.resume());
find("#sound").addEventListener("click", () => audio.resume().then(() => play("order")));

export function play(tune) {
  if (audio.state !== "running") return;
  TUNES[tune].forEach((frequency, i) => {
    const at = audio.currentTime + i * NOTE_LASTS;
    const tone = new OscillatorNode(audio, { type: "triangle", frequency });
    const volume = new GainNode(audio);
    volume.gain.setValueAtTime(0.6, at);
    volume.gain.exponentialRampToValueAtTime(0.001, at + 3 * NOTE_LASTS);
    tone.connect(volume).connect(audio.destination);
    tone.start(at);
    tone.stop(at + 3 * NOTE_LASTS);
  });
}
