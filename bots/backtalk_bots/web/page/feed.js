// A generated sentence every second.

import { watch } from "./api.js";
import { el, field, form, notice, readable, slide, write } from "./dom.js";
import { remember } from "./place.js";
import { sentenceKeeper } from "./sentences.js";

const FEED_LENGTH = 20;
const AIMING = 1200; // Milliseconds for which the feed stands still under a pointer that has moved.

export function feed({ channel, author, seed = "", paused }, signal) {
  let aimed = -AIMING;
  const aim = () => (aimed = performance.now());
  const list = el("ol.feed", { "aria-label": "Generated sentences", onpointermove: aim, onpointerdown: aim });
  const sentences = sentenceKeeper(list, { channel, author }, signal, {
    picked: () => setPaused(true),
    isRead: (details) => details.open || details.contains(document.activeElement),
  });
  const [status, say] = notice();
  const note = el("p.hint.note", { role: "status" });
  const input = field("Seed words", readable(seed), { oninput: () => input.value || reseed() });
  const pause = el("button.pause", { type: "button", onclick: () => setPaused(!paused) }, "Pause");

  const watching = watch("sentence", {
    parameters: () => ({ channel, author, seed }),
    every: 1000,
    signal,
    answered(sentence) {
      say();
      if (performance.now() - aimed < AIMING || list.querySelector(":focus-visible")) return;
      write(note, readable(sentence.note));
      slide(list, () => {
        list.prepend(el("li", {}, sentences.shown(sentence)));
        list.children[FEED_LENGTH]?.remove();
      });
      list.scrollTo(0, 0); // The keyboard may have scrolled it.
    },
    refused: (reason) => say(readable(reason)),
  });

  function setPaused(wanted) {
    paused = wanted;
    remember({ seed, paused: paused && "yes" });
    write(pause, paused ? "Resume" : "Pause");
    pause.classList.toggle("primary", paused);
    list.classList.toggle("paused", paused);
    say();
    if (paused) return watching.stop();
    for (const row of [...list.children]) {
      if (row.firstChild.matches("details")) row.firstChild.open = false;
      else row.remove();
    }
    list.scrollTo(0, 0);
    watching.restart();
  }

  function reseed() {
    seed = input.value.trim();
    list.replaceChildren();
    write(note, "");
    setPaused(false);
  }

  if (paused) setPaused(true);
  return el("section.panel.talking", {},
    el("header", {},
      el("h2", {}, author ? "Imitation" : "Talking back"),
      el("p.hint", {}, "Pick a sentence to see where it came from")),
    form(reseed, input, el("button", {}, "Seed"), pause), status, note, list);
}
