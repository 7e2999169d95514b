// Keeps a page current: fetches it again, and swaps each [data-part] that has changed.

import { labelCells } from "./tables.js";

const intervalMs = 2000;
const timeoutMs = 10000;

/** Each part's markup as the gateway last sent it, which an opened <details> does not alter.
 * @type {Map<string, string>} */
const sent = new Map();

/**
 * @param {Element} part
 * @returns {boolean}
 */
function holdsSelection(part) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(part, true);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 * @returns {void}
 */
function swap(old, fresh) {
  const focusedLink = old.querySelector("a:focus")?.getAttribute("href");
  const focusedID = old.querySelector(":focus")?.id ?? "";
  sent.set(fresh.id, fresh.outerHTML);
  old.replaceWith(fresh);
  labelCells(fresh);
  for (const question of old.querySelectorAll("details[id][open]")) {
    document.getElementById(question.id)?.setAttribute("open", "");
  }
  if (focusedID !== "") {
    document.getElementById(focusedID)?.focus({ preventScroll: true });
  }
  [...fresh.querySelectorAll("a")].find((link) => link.getAttribute("href") === focusedLink)?.focus({ preventScroll: true });
}

/** @returns {Promise<boolean>} whether more can change */
async function refresh() {
  const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(timeoutMs) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status === 404) {
    document.querySelector("main")?.replaceChildren(...(page.querySelector("main")?.childNodes ?? []));
  } else if (!response.ok) {
    throw new Error(page.querySelector("main .notice")?.textContent ?? `The gateway answers ${response.status}.`);
  }
  let live = page.querySelector("main[data-live]") !== null;
  for (const fresh of page.querySelectorAll("[data-part]")) {
    const old = document.getElementById(fresh.id);
    if (old === null || sent.get(fresh.id) === fresh.outerHTML) {
      continue;
    }
    if (holdsSelection(old)) {
      live = true;
    } else {
      swap(old, fresh);
    }
  }
  return live;
}

/**
 * @param {HTMLElement} notice
 * @returns {Promise<void>}
 */
async function follow(notice) {
  for (let live = true; live; ) {
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
    try {
      live = document.hidden || (await refresh());
      notice.hidden = true;
    } catch (error) {
      notice.textContent = `This page is not being updated. ${error instanceof Error ? error.message : error}`;
      notice.hidden = false;
    }
  }
}

for (const part of document.querySelectorAll("[data-part]")) {
  sent.set(part.id, part.outerHTML);
}
labelCells(document);
const notice = document.getElementById("stale");
if (notice !== null && document.querySelector("main[data-live]") !== null) {
  void follow(notice);
}
