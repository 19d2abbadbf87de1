// Where the reader is. It lives in the URL's fragment, so links and Back work and the server never sees it.

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const link = (place) => `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;

/** A bare `#` would scroll the page before its position could be noted. */
export const HOME = "#/";

/** Note a change within the present view, without redrawing it or adding to the history. */
export const remember = (changes) => history.replaceState(history.state, "", link({ ...here(), ...changes }));

export const entitle = (...parts) => (document.title = [...parts, "Backtalk"].join(" · "));

const positions = new Map(); // The scroll and focus with which each entry of the history was left.
let entry, arrival;
history.scrollRestoration = "manual";

const CONTROLS = "a, input, button";
const identity = (control) => control.getAttribute("href") ?? control.ariaLabel ?? control.textContent;
const controlsLike = (wanted) => [...document.querySelectorAll(CONTROLS)].filter((one) => identity(one) === wanted);

/** Call `draw` for a new place. If the reader has been there, put them back once it has loaded. */
export function travel(draw) {
  const active = document.activeElement;
  const focus = active.matches(CONTROLS) && identity(active);
  positions.set(entry, { top: scrollY, focus, nth: controlsLike(focus).indexOf(active) });
  history.replaceState((entry = history.state ?? Math.random()), "");
  arrival?.disconnect();
  const position = positions.get(entry);
  if (position) {
    arrival = new MutationObserver(() => {
      if (document.querySelector(".loading")) return;
      arrival.disconnect();
      controlsLike(position.focus)[position.nth]?.focus({ preventScroll: true });
      scrollTo(0, position.top);
    });
    arrival.observe(document.querySelector("main"), { subtree: true, childList: true });
  }
  draw();
}
