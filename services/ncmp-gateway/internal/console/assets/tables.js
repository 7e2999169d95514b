/**
 * Gives each cell its column's heading, which a narrow screen shows in place of the table's head.
 * @param {ParentNode} root
 * @returns {void}
 */
export function labelCells(root) {
  for (const cell of root.querySelectorAll("td")) {
    cell.dataset.label = cell.closest("table")?.tHead?.rows[0].cells[cell.cellIndex]?.textContent ?? "";
    cell.toggleAttribute("data-blank", cell.textContent?.trim() === "" && cell.querySelector("svg") === null);
  }
}
