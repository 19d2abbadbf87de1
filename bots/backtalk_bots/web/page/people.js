// Picking an author, and that person's own live view.

import { watch } from "./api.js";
import { counted, el, field, form, keyed, notice, number, whenTyped, write } from "./dom.js";
import { liveView } from "./live.js";
import { link, remember } from "./place.js";

export const peopleView = (place, signal) => (place.author ? person : picker)(place, signal);

/** A person's initial, name, id and count, and the function that updates them. */
function card(nameTag) {
  const avatar = el("span.avatar", { "aria-hidden": "true" });
  const [name, id, messages] = [el("bdi"), el("bdi.id"), el("span.id")];
  const update = (author) => {
    write(avatar, author?.name.match(/[\p{L}\p{N}]/u)?.[0] ?? "·");
    write(name, author?.name ?? "Not shown");
    write(id, author?.label ?? "");
    write(messages, author ? counted(author.messages, "message") : "");
  };
  return [[avatar, el("div.label", {}, el(`${nameTag}.name`, {}, name), id, messages)], update];
}

function picker({ channel, search: typed }, signal) {
  const search = field("Type a name or an id", typed, { oninput: () => remember({ search: search.value }) });
  const list = el("ol.people", { "aria-label": "People" });
  const hint = el("p.hint");
  const [status, say] = notice();
  const linkTo = (author) => link({ channel, view: "people", author: author.id });
  const show = keyed(list, (author) => author.id, (author) => {
    const [parts, update] = card("span");
    return { row: el("li", {}, el("a", { href: linkTo(author) }, ...parts)), update };
  });
  let openFirst = false;
  let listed = [];

  const watching = watch("people", {
    parameters: () => ({ channel }),
    body: () => ({ search: search.value.toWellFormed(), listed }),
    every: 2000,
    signal,
    answered({ people, found }) {
      if (openFirst && people.length) location.hash = linkTo(people[0]);
      openFirst = false;
      controls.hidden = false;
      listed = people.map(({ id }) => id);
      show(people);
      const part = people.length < found ? `${people.length} of ` : "";
      write(hint, search.value
        ? `${part}${number(found)} ${found === 1 ? "match" : "matches"}${part && ". Type more to narrow them"}`
        : "The most talkative of those heard lately");
      say(people.length ? "" : search.value ? "Nobody here goes by that." : "No recent message names its author.");
    },
    refused(reason) {
      controls.hidden = true;
      show([]);
      write(hint, "");
      say(reason);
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
  const [parts, update] = card("h2");
  return el("div", {},
    el("header.person", {}, ...parts,
      el("a.button", { href: link({ channel: place.channel, view: "people" }) }, "Someone else")),
    liveView(place, signal, update));
}
