// Asking the server, once or again and again. `server` tells the page how that is going.

import { token } from "./token.js";

export const server = new EventTarget();
const PATIENCE = 15_000;

const report = (state, detail) => server.dispatchEvent(new CustomEvent(state, { detail }));

/** Call `answered`, or `refused` with the reason, or neither if the server could give no answer. */
async function ask(question, { parameters, body, signal, answered, refused }) {
  const query = new URLSearchParams(Object.entries(parameters()).filter(([, value]) => value));
  let response, answer;
  try {
    response = await fetch(`api/${question}?${query}`, {
      ...(body && { method: "POST", body: JSON.stringify(body()) }),
      headers: { Authorization: `Bearer ${token.get().replace(/[^!-~]/g, "?")}` },
      signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)]),
    });
    answer = await response.json();
  } catch {
    if (!signal.aborted) report("down", "The dashboard's server is not answering.");
    return;
  }
  if (signal.aborted) return;
  if (response.status === 401) return void report("locked");
  if (response.status >= 500) return void report("down", answer.error);
  report("up");
  if (response.ok) answered(answer);
  else refused(answer.error);
}

/**
 * Ask `every` so many milliseconds, one request at a time, while the tab is in view and the answer `wanted`.
 * `restart` asks at once and drops any answer that is on its way; so does `stop`, without asking.
 */
export function watch(question, { every, wanted = () => true, signal, ...asking }) {
  let current;
  async function run(alive) {
    while (!alive.aborted) {
      const began = performance.now();
      const idle = document.hidden || !wanted();
      if (!idle) await ask(question, { ...asking, signal: alive });
      const took = performance.now() - began;
      // A slow question is asked less often, so that an open page never keeps the store busy.
      const rest = idle ? 250 : Math.max(every - took, Math.min(2 * took, 3000));
      await new Promise((resume) => setTimeout(resume, rest));
    }
  }
  const stop = () => current?.abort();
  function restart() {
    stop();
    current = new AbortController();
    run(AbortSignal.any([signal, current.signal]));
  }
  restart();
  return { stop, restart };
}
