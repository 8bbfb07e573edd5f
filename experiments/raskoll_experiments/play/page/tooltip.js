// The tooltip: a piece's caption, and the odds of each choice. After a tap it spans the screen, and can hold a button.

import { addHoverListeners, createElement, formatPercent, getElement, isTouchInput, positionBeside } from "./dom.js";

const tooltip = getElement("tip");
const MAX_CHOICES = 2;
const HOVER_DELAY_MS = 120; // so that a brief hover sends no request
let activeToken = null;

function createOddsRow(className, probability, text) {
  const heading = createElement("th", "", formatPercent(probability));
  return createElement("tr", className, heading, createElement("td", "", text));
}

function createOddsTable({ arrival, outcomes }) {
  const rows = arrival === null ? [] : [createOddsRow("arrival", arrival, "to arrive")];
  if (outcomes.length > 1 || outcomes[0].text) {
    const formatText = ({ text, arrives }) => [arrives ? "Arrives." : "", text].join(" ").trim() || "Nothing more.";
    rows.push(...outcomes.map((outcome) => createOddsRow("", outcome.probability, formatText(outcome))));
  }
  return rows.length ? createElement("table", "", ...rows) : "";
}

export function hideTooltip() {
  activeToken = null;
  tooltip.hidden = true;
}

// A plain button already shows its label and note, so on a hover it needs an entry only for its odds or its warning.
function createEntry(choice, odds, isDocked) {
  const isRedundant = !isDocked && !choice.spot && !choice.group && !choice.preview;
  if (isRedundant && !odds && !choice.warning) return "";
  const note = choice.note && !isRedundant ? createElement("p", "", choice.note) : "";
  const warning = choice.warning && createElement("p", "warning", choice.warning);
  return createElement("div", "", createElement("h3", "", choice.label), odds, note, warning);
}

// Docks the tooltip at the bottom of the screen, or at the top if it would cover `anchorBox`.
function dockTooltip(anchorBox) {
  tooltip.className = "docked";
  tooltip.style.left = tooltip.style.top = "";
  tooltip.classList.toggle("top", tooltip.getBoundingClientRect().top < anchorBox.bottom);
}

// Shows the text immediately, and adds the odds when the promise from `fetchOdds` resolves.
export async function showTooltip({ box, gap = 0, caption = "", choices = [], fetchOdds = null, button = "" }) {
  const token = (activeToken = {});
  const isDocked = isTouchInput();
  function setContent(children) {
    if (activeToken !== token) return;
    const content = createElement("div", "content", ...children, caption ? createElement("p", "", caption) : "");
    tooltip.replaceChildren(content, button);
    tooltip.hidden = !tooltip.textContent;
    tooltip.className = "";
    if (isDocked) dockTooltip(box);
    else positionBeside(tooltip, box, gap);
  }
  if (choices.length > MAX_CHOICES) {
    return setContent([createElement("h3", "", `Click to choose one of ${choices.length} actions`)]);
  }
  setContent(choices.map((choice) => createEntry(choice, "", isDocked)));
  if (!isDocked) await new Promise((resolve) => setTimeout(resolve, HOVER_DELAY_MS));
  if (activeToken !== token) return;
  const entries = choices.map(async (choice) => {
    const createErrorNote = (error) => (choice.risky ? createElement("p", "", `No odds: ${error.message}.`) : "");
    return createEntry(choice, await fetchOdds(choice).then(createOddsTable, createErrorNote), isDocked);
  });
  setContent(await Promise.all(entries));
}

// Shows the tooltip on a hover. An element without choices also shows it on a tap.
export function attachTooltip(anchor, caption, choices = [], fetchOdds = null) {
  function showAtAnchor() {
    const box = (anchor.closest(".row") ?? anchor).getBoundingClientRect();
    const gap = Math.min(1.3 * box.height, 60); // leaves adjacent markers visible
    showTooltip({ box, gap, caption, choices, fetchOdds });
  }
  addHoverListeners(anchor, showAtAnchor, hideTooltip);
  if (!choices.length) anchor.addEventListener("click", () => isTouchInput() && showAtAnchor());
}
