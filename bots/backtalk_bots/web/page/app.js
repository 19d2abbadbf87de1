// Choosing the view, asking for the token, and showing the state of the connection.

import { server } from "./api.js";
import { channelView } from "./channel.js";
import { channelsView } from "./channels.js";
import { el, field, form, write } from "./dom.js";
import { entitle, here, travel } from "./place.js";
import { token } from "./token.js";

const main = document.querySelector("main");
let shown = new AbortController();
let channel;

function draw({ wrongToken = false } = {}) {
  token.takeFromAddress();
  const place = here();
  if (channel && token.get() && channel.key === place.channel) return channel.go(place);
  shown.abort();
  shown = new AbortController();
  entitle();
  channel = token.get() && place.channel ? channelView(place, shown.signal) : undefined;
  if (!token.get()) showLink("locked", "Locked");
  else if (document.body.dataset.link === "locked") showLink("waiting", "Connecting");
  main.replaceChildren(channel?.element ?? (token.get() ? channelsView(place, shown.signal) : gate(wrongToken)));
  scrollTo(0, 0);
  main.querySelector(token.get() ? "h1" : "input").focus({ preventScroll: true });
}

function gate(wrongToken) {
  const input = field("Token", "", { type: "password", required: "", maxlength: null });
  const unlock = () => {
    token.set(input.value);
    draw();
  };
  return el("section.gate", {},
    el("h1", {}, "This talk is private"),
    el("p", {}, "Open the link that ", el("code", {}, "backtalk web"), " printed, or enter the value of ",
      el("code", {}, "BACKTALK_WEB_TOKEN"), "."),
    form(unlock, input, el("button.primary", {}, "Unlock")),
    el("p.wrong", { role: "alert" },
      wrongToken ? "That token is wrong. A printed one lasts only until the server stops." : ""));
}

function showLink(state, label, outage = "") {
  document.body.dataset.link = state;
  write(document.getElementById("link"), label);
  write(document.getElementById("outage"), outage);
}

server.addEventListener("up", () => showLink("up", "Live"));
server.addEventListener("down", ({ detail }) => showLink("down", "Disconnected", `${detail} Trying again…`));
server.addEventListener("locked", () => {
  token.clear();
  draw({ wrongToken: true });
});
// The first click of two may have put another link under the pointer.
addEventListener("click", (event) => event.detail > 1 && event.target.closest("a") && event.preventDefault());
addEventListener("hashchange", () => travel(draw));
showLink("waiting", "Connecting");
travel(draw);
