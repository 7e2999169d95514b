// Shows a subscription's changes as they come, newest first.

import { labelCells } from "./tables.js";

const maxRows = 100;
const maxText = 500;
const retryMs = 5000;

/**
 * @param {HTMLTableElement} table
 * @param {Record<string, unknown>} event
 * @returns {void}
 */
function addRow(table, event) {
  const row = table.tBodies[0].insertRow(0);
  const time = String(event.time).slice(0, 19).replace("T", " ");
  const value = event.truncated ? "(too large)" : (event.reason ?? event.value);
  for (const text of [time, event.cmHandleId, event.operation ?? event.type, event.path, value, event.user]) {
    row.insertCell().textContent = (typeof text === "object" ? JSON.stringify(text) : String(text ?? "")).slice(0, maxText);
  }
  row.cells[4].className = "long";
  labelCells(row);
  table.tBodies[0].rows[maxRows]?.remove();
  table.hidden = false;
}

/**
 * Keeps the digits of a number that JavaScript would round.
 * @param {string} _name
 * @param {unknown} value
 * @param {{source?: string}} [context]
 * @returns {unknown}
 */
function exactly(_name, value, context) {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? (context?.source ?? value) : value;
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLElement} state
 * @returns {void}
 */
function follow(table, state) {
  const stream = new EventSource(location.origin + table.dataset.stream);
  stream.onopen = () => (state.textContent = `listening; the latest ${maxRows} show here`);
  stream.onerror = () => {
    state.textContent = "not connected; changes may be missed";
    if (stream.readyState === EventSource.CLOSED) {
      setTimeout(() => table.isConnected && follow(table, state), retryMs);
    }
  };
  for (const type of ["change", "watch-lost", "watch-restored", "gap"]) {
    stream.addEventListener(type, (message) => addRow(table, JSON.parse(message.data, exactly)));
  }
  stream.addEventListener("end", () => {
    stream.close();
    state.textContent = "the subscription has ended";
  });
}

const table = document.getElementById("changes");
const state = document.getElementById("stream-state");
if (table instanceof HTMLTableElement && state !== null) {
  follow(table, state);
}
