// Picking an author, and that person's own live view.

import { watch } from "./api.js";
import { counted, el, field, form, keyed, notice, whenTyped, write } from "./dom.js";
import { liveView } from "./live.js";
import { link } from "./place.js";

export const peopleView = (place, signal) => (place.author ? person : picker)(place, signal);

const initial = (name) => name.match(/[\p{L}\p{N}]/u)?.[0] ?? "·";

function picker({ channel }, signal) {
  const search = field("Type a name or an id", "");
  const list = el("ol.people", { "aria-label": "People" });
  const hint = el("p.hint");
  const [status, say] = notice();
  const linkTo = (author) => link({ channel, view: "people", author: author.id });
  const show = keyed(list, (author) => author.id, (author) => {
    const [avatar, name, messages] = [el("span.avatar", { "aria-hidden": "true" }), el("bdi.name"), el("span.id")];
    const row = el("li", {}, el("a", { href: linkTo(author) }, avatar, el("span.label", {}, name, messages)));
    const update = (author) => {
      write(avatar, initial(author.name));
      write(name, author.name);
      write(messages, counted(author.messages, "message"));
    };
    return { row, update };
  });
  let openFirst = false;

  const watching = watch("people", {
    parameters: () => ({ channel, search: search.value }),
    every: 5000,
    signal,
    answered(people) {
      if (openFirst && people.length) location.hash = linkTo(people[0]);
      openFirst = false;
      show(people);
      write(hint, search.value ? "The best matches" : "The most talkative of those heard lately");
      say(people.length ? "" : search.value ? "Nobody here goes by that." : "No recent message names its author.");
      if (search.value) watching.stop(); // A search reads every name, so it is not repeated.
    },
    refused(reason) {
      show([]);
      say(reason);
      controls.hidden = true;
    },
  });

  const controls = form(() => {
    openFirst = true;
    watching.restart();
  }, search, el("button", {}, "Open"));
  whenTyped(search, signal, watching.restart);
  return el("section.panel", {}, el("header", {}, el("h2", {}, "People"), hint), controls, status, list);
}

function person(place, signal) {
  const [avatar, name, messages] = [el("span.avatar", { "aria-hidden": "true" }), el("bdi"), el("span.id")];
  const described = (author) => {
    write(avatar, initial(author?.name ?? ""));
    write(name, author?.name ?? "Not shown");
    write(messages, author ? counted(author.messages, "message") : "");
  };
  return el("div", {},
    el("header.person", {}, avatar, el("div.label", {}, el("h2.name", {}, name), messages),
      el("a.button", { href: link({ channel: place.channel, view: "people" }) }, "Someone else")),
    liveView(place, signal, described));
}
