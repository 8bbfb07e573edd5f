// Taking a choice. A click takes it at once; a first tap only shows its preview and odds, and a second takes it.

import { askQuestion } from "./dialogs.js";
import { createElement, getElement, isTouchInput } from "./dom.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

let tappedChoice = null;

export function showPreview(choice) {
  const layer = document.querySelector("#picture .preview");
  if (layer) layer.innerHTML = choice?.preview?.markup ?? ""; // trusted SVG from the server
  getElement("picture").classList.toggle("previewing", Boolean(choice?.preview));
  for (const element of document.querySelectorAll("[data-actions]")) {
    element.classList.toggle("pointed", element.dataset.actions === `|${choice?.action}|`);
  }
}

export function clearSelection() {
  tappedChoice = null;
  showPreview(null);
  hideTooltip();
}

async function takeChoice(choice, { submitChoice }) {
  clearSelection();
  if (!choice.warning || (await askQuestion(choice.warning, choice.label))) submitChoice(choice);
}

// Handles the click `event` on the element of `choice`, whose bounds are `box`.
export function selectChoice(choice, event, box, handlers) {
  event.stopPropagation();
  if (isTouchInput() && choice.role !== "piece") {
    if (choice === tappedChoice) return takeChoice(choice, handlers);
    const button = createElement("button", "primary", "Tap again to confirm");
    button.addEventListener("click", () => takeChoice(choice, handlers));
    tappedChoice = choice;
    showPreview(choice);
    showTooltip({ box, choices: [choice], fetchOdds: handlers.fetchOdds, button });
  } else if (event.detail < 2) {
    takeChoice(choice, handlers); // the second click of a double click would hit an element that the first created
  }
}

// A tap elsewhere cancels the selection. This runs before any listener that shows a caption.
document.addEventListener(
  "click",
  ({ target }) => {
    if (!isTouchInput() || target.closest("#tip, [data-actions]")) return;
    if (target.closest("#picture.routed")) hideTooltip(); // the tap can be the second on a route's end
    else clearSelection();
  },
  true,
);
