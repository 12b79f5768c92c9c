// Reports the page's view or search, loads private fragments, and counts the cards that were
// really seen or clicked. It stores nothing in the browser.
(() => {
  const SEEN_SHARE = 0.5; // of a card, on screen
  const SEEN_AFTER = 1000; // milliseconds
  const SEND_AFTER = 500;
  const BATCH = 100;
  const RETRIES = 3;
  const EXPLAIN = "recs-explain"; // in a page's address, for staff
  const { dataset: page, nonce } = document.currentScript;

  // Past the rate limit it waits as told, or until the page is left.
  async function request(url, options, retries = RETRIES) {
    const response = await fetch(url, options);
    if (response.status !== 429 || !retries) return response;
    await new Promise((resolve) => {
      setTimeout(resolve, 1000 * (Number(response.headers.get("Retry-After")) || 60));
      addEventListener("pagehide", resolve, { once: true });
    });
    return request(url, options, retries - 1);
  }

  const post = (url, body) =>
    request(url, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      keepalive: true, // outlives the page when a click leaves it
    }).catch(() => {});

  function report() {
    const events = [];
    if (page.item) events.push({ kind: "view", item: page.item, catalog: page.catalog });
    if (page.query) events.push({ kind: "search", query: page.query });
    if (events.length) post(page.events, events);
  }

  // A mail's link ends in a token. Scanners open links too, so it waits for a sign of a person.
  function reportMailClick() {
    const [mark, token] = location.hash.match(/[#&]recs=([\w.-]+)$/) ?? [];
    if (!token) return;
    history.replaceState(history.state, "", location.href.slice(0, -mark.length));
    const done = new AbortController();
    for (const sign of ["pointerdown", "pointermove", "keydown", "wheel"]) {
      const report = ({ isTrusted }) => {
        if (!isTrusted) return;
        done.abort();
        post(page.counts, { clicked: [token] });
      };
      addEventListener(sign, report, { capture: true, passive: true, signal: done.signal });
    }
  }

  function keepExplaining(address) {
    const url = new URL(address, location);
    const isWanted = new URLSearchParams(location.search).has(EXPLAIN);
    if (!isWanted || url.origin !== location.origin) return address;
    url.searchParams.set(EXPLAIN, "");
    return url.href;
  }

  // Staff get an explanation in place of a card's token.
  function explain(card) {
    const note = document.createElement("small");
    note.className = "recs-explanation";
    note.textContent = decodeURIComponent(card.dataset.recs.slice(1));
    note.style.cssText =
      "display: block; white-space: pre-line; padding: 4px 6px; color: #000; background: #fff3b0";
    card.dataset.recs = "";
    card.append(note);
    for (const link of card.querySelectorAll("a[href]")) link.href = keepExplaining(link.href);
  }

  function start() {
    const known = new WeakSet();
    const timers = new Map();
    const seen = [];

    function send() {
      while (seen.length) post(page.counts, { seen: seen.splice(0, BATCH) });
    }

    // Observing again makes the observer say anew whether a card is on screen.
    function restart(card) {
      screen.unobserve(card);
      screen.observe(card);
    }

    function settle(card) {
      clearTimeout(timers.get(card));
      timers.delete(card);
      screen.unobserve(card);
    }

    function count(card) {
      if (document.hidden) return;
      settle(card);
      if (seen.push(card.dataset.recs) === 1) setTimeout(send, SEND_AFTER);
    }

    const screen = new IntersectionObserver(
      (entries) => {
        for (const { target, intersectionRatio } of entries) {
          clearTimeout(timers.get(target));
          timers.delete(target);
          if (intersectionRatio >= SEEN_SHARE) {
            timers.set(target, setTimeout(count, SEEN_AFTER, target));
          }
        }
      },
      { threshold: SEEN_SHARE },
    );

    async function load(placeholder) {
      const response = await fetch(keepExplaining(placeholder.dataset.recsFragment));
      // A redirect leads to some other page, such as a login form.
      if (!response.ok || response.redirected) return;
      const fragment = document.createElement("template");
      fragment.innerHTML = await response.text();
      // The page's content security policy knows only the page's own nonce.
      for (const link of fragment.content.querySelectorAll("link")) link.nonce = nonce;
      placeholder.replaceChildren(fragment.content);
    }

    function scan() {
      for (const element of document.querySelectorAll("[data-recs], [data-recs-fragment]")) {
        if (known.has(element)) continue;
        known.add(element);
        if (element.dataset.recsFragment) load(element).catch(() => {});
        else if (element.dataset.recs?.startsWith("?")) explain(element);
        else if (element.dataset.recs) screen.observe(element);
      }
    }

    function click(event) {
      const control = event.target.closest?.("a[href], button, input[type=submit]");
      const card = control?.closest("[data-recs]");
      if (!card?.dataset.recs || event.button > 1) return;
      settle(card);
      post(page.counts, { clicked: [card.dataset.recs] });
    }

    document.addEventListener("click", click, true);
    document.addEventListener("auxclick", click, true);
    document.addEventListener("visibilitychange", () => {
      if (document.hidden) send();
      else for (const card of timers.keys()) restart(card);
    });
    addEventListener("pagehide", send);
    new MutationObserver(scan).observe(document, { childList: true, subtree: true });
    scan();
  }

  function run() {
    report();
    // Each widget brings this script; the first to run serves them all.
    if (window.recframeworkStarted) return;
    window.recframeworkStarted = true;
    reportMailClick();
    start();
  }

  if (document.prerendering) document.addEventListener("prerenderingchange", run);
  else run();
})();
