// The coach: hints during a game, and the review after it.

import { createButton } from "./choices.js";
import { createElement, enlargeSvgLabels, formatPercent, getElement } from "./dom.js";
import { showPreview } from "./selection.js";

export function clearHints() {
  getElement("hints").replaceChildren();
}

// Lists `hints` as buttons, and marks the best on the board.
export function showHints(hints, { choices }, handlers) {
  const findChoice = ({ action }) => choices.find((choice) => choice.action === action);
  const buttons = hints.map((hint) => {
    const chance = hint.chance === null ? "" : createElement("b", "", formatPercent(hint.chance));
    return createButton(findChoice(hint), handlers, findChoice(hint).label, chance);
  });
  const heading = hints[0].chance === null ? "Hint" : "The best moves, and your chance of winning";
  getElement("hints").replaceChildren(createElement("h2", "", heading), ...buttons);
  const bestChoice = findChoice(hints[0]);
  showPreview(bestChoice);
  for (const element of document.querySelectorAll("[data-actions]")) {
    const { actions, marks } = element.dataset;
    element.classList.toggle("hinted", actions.includes(`|${bestChoice.action}|`) || marks === bestChoice.spot);
  }
  getElement("hints").scrollIntoView({ block: "nearest" });
}

export function showReview({ html }) {
  getElement("report-body").innerHTML = html; // trusted markup from the server
  getElement("report").showModal();
  getElement("report").scrollTop = 0;
  enlargeSvgLabels(getElement("report-body"));
}
