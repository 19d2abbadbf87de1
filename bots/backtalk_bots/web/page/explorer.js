// A word or phrase as a graph: what comes before it on the left, and what comes after on the right.

import { watch } from "./api.js";
import { counted, el, field, form, keyed, notice, number, readable, wording, write } from "./dom.js";
import { link, remember } from "./place.js";

export function explorerView({ channel, word }, signal) {
  const linkTo = (word) => link({ channel, view: "explorer", word });
  const input = field("A word or phrase to explore", readable(word));
  const isOpening = !word; // Then the commonest word is shown, and the next one if that goes.
  const hint = el("p.hint");
  const [name, uses] = [el("bdi"), el("small")];
  const centre = el("a.centre", { title: "Generate sentences with this" }, name, uses);
  const [before, showBefore] = side("before", "start", linkTo);
  const [after, showAfter] = side("after", "end", linkTo);
  const figure = el("figure.graph");
  const [status, say] = notice();
  const changed = el("p.hint.note");
  const [apart, showApart] = nearMisses(linkTo);
  const restart = el("a.button.restart", { href: linkTo(), hidden: "" }, "Start from the commonest word");

  const watching = watch("graph", {
    parameters: () => ({ channel, word }),
    every: 2000,
    signal,
    answered(graph) {
      if (!word) remember({ word: (word = graph.word) });
      showApart(graph);
      if (!graph.total) return showNothing("Nobody has said just that in this channel.");
      say();
      restart.hidden = true;
      write(hint, graph.estimated.edges
        ? `≈ Estimated from a sample of ${counted(graph.counted, "use")}`
        : "Every use is counted");
      write(changed, graph.changed ? `Counted as “${wording(graph.word)}”, whatever marks stand around it.` : "");
      write(name, wording(graph.word));
      write(uses, graph.estimated.total ? `${roughly(graph.total)} uses` : counted(graph.total, "use"));
      centre.href = link({ channel, seed: graph.word });
      if (!centre.isConnected) figure.append(before, centre, after);
      showBefore(graph);
      showAfter(graph);
      // Focus follows a walk to the new centre.
      if (document.activeElement === element.parentElement) centre.focus({ preventScroll: true });
    },
    refused(reason) {
      showApart({ apart: [] });
      showNothing(reason);
    },
  });

  function showNothing(reason) {
    figure.replaceChildren();
    write(hint, "");
    write(changed, "");
    if (isOpening && word) {
      remember({ word: (word = "") });
      return watching.restart();
    }
    say(reason);
    restart.hidden = !word;
  }

  const element = el("section.panel.explorer", {},
    el("header", {}, el("h2", {}, "Chain explorer"), hint),
    form(() => (location.hash = linkTo(input.value.trim())), input, el("button", {}, "Explore")),
    status, changed, apart, restart, figure);
  return element;
}

/** What is like the word but was not counted with it, and the function that updates that. */
function nearMisses(linkTo) {
  const list = el("ol", { "aria-label": "Counted apart" });
  const element = el("div.apart", { hidden: "" }, el("p.hint", {}, "Counted apart"), list);
  const show = keyed(list, ({ word }) => word, ({ word }) => {
    const count = el("span.hint");
    const row = el("li", {}, el("a", { href: linkTo(word) }, el("bdi", {}, wording(word)), " ", count));
    return { row, update: (item) => write(count, item.times) };
  });
  const update = ({ apart, estimated }) => {
    element.hidden = !apart.length;
    show(apart.map(([word, count]) => ({ word, times: howOften(count, estimated.total) })));
  };
  return [element, update];
}

/** One side of the graph, and the function that updates it. */
function side(name, boundaryName, linkTo) {
  const list = el("ol", { "aria-label": `Words ${name}` });
  const show = keyed(list, ({ kind, word }) => `${kind} ${word}`, ({ kind, word }) => {
    const [text, share, times, path] = [el("bdi"), el("b"), el("span"), el("path")];
    const node = word ? el("a.node", { href: linkTo(word) }, text) : el(`span.node.${kind}`, {}, text);
    const row = el("li", {}, node,
      el("svg", { viewBox: "0 0 100 1", preserveAspectRatio: "none", "aria-hidden": "true" }, path),
      el("span.weight", {}, share, " ", times));
    const update = (item, items) => {
      write(text, word ? wording(word) : item.label);
      write(share, percentage(item.share));
      write(times, item.times);
      path.setAttribute("d", curve((items.length - 1) / 2 - items.indexOf(item)));
      path.setAttribute("stroke-width", 1.25 + 28 * item.share ** 0.85);
    };
    return { row, update };
  });

  function update({ [name]: { words, boundary, others }, total, estimated }) {
    const nodes = [
      { kind: "boundary", label: boundaryName, count: boundary },
      ...words.map(([word, count]) => ({ kind: "word", word, count })),
      { kind: "others", label: othersLabel(others.words, estimated.edges), count: others.count },
    ];
    show(nodes.filter(({ count }) => count)
      .map((node) => ({ ...node, share: node.count / total, times: howOften(node.count, estimated.edges) })));
  }
  return [el(`div.side.${name}`, {}, el("h3", {}, name), list), update];
}

const roughly = (count) => `≈${number(Number(count.toPrecision(2)))}`;
const howOften = (count, isEstimate) => (isEstimate ? roughly(count) : `×${number(count)}`);

/** A sample cannot tell how many different words there are. */
const othersLabel = (words, estimated) => (words && !estimated ? counted(words, "other") : "others");

/** From a row's middle to the centre, which is `drop` rows below. One unit of height is one row. */
function curve(drop) {
  const end = 0.5 + drop * 0.89; // A little apart, so that the edges arrive as a bundle.
  return `M0 .5H30C72 .5 62 ${end} 100 ${end}`;
}

function percentage(share) {
  return share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}
