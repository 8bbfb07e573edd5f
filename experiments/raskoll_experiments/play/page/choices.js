// The elements that take choices: buttons, and the menu of an element that has several choices.

import { addHoverListeners, createElement, getElement, positionBeside } from "./dom.js";
import { clearSelection, selectChoice, showPreview } from "./selection.js";
import { attachTooltip } from "./tooltip.js";

const menu = getElement("menu");
let menuAnchor = null;

export function closeMenu() {
  if (menu.contains(document.activeElement)) menuAnchor.focus();
  menu.hidden = true;
}

function openMenu(anchor, choices, handlers) {
  clearSelection();
  menuAnchor = anchor;
  menu.replaceChildren(...createButtons(choices, handlers));
  menu.hidden = false;
  positionBeside(menu, anchor.getBoundingClientRect(), 4);
  menu.querySelector("button").focus();
}

// Makes `element` take its only choice, or open a menu of several.
export function attachChoices(element, choices, caption, handlers) {
  const [firstChoice] = choices;
  element.dataset.actions = `|${choices.map((choice) => choice.action).join("|")}|`;
  element.addEventListener("click", (event) => {
    if (choices.length === 1) selectChoice(firstChoice, event, element.getBoundingClientRect(), handlers);
    else if (event.detail < 2) openMenu(element, choices, handlers);
  });
  attachTooltip(element, caption, choices, handlers.fetchOdds);
  if (choices.length === 1) addHoverListeners(element, () => showPreview(firstChoice), () => showPreview(null));
}

export function createButton(choice, handlers, ...children) {
  const element = createElement("button", "choice", ...children);
  element.classList.toggle("harmful", choice.harmful);
  element.classList.toggle("risky", choice.risky);
  attachChoices(element, [choice], "", handlers);
  return element;
}

// Creates a button for each choice. Choices of the same group share a row.
export function createButtons(choices, handlers) {
  const rows = new Map();
  for (const choice of choices) {
    const { group, label, note, short } = choice;
    if (!group) {
      rows.set(choice, createButton(choice, handlers, label, note && createElement("small", "", note)));
      continue;
    }
    if (!rows.has(group)) rows.set(group, createElement("div", "row", createElement("span", "", group)));
    rows.get(group).append(Object.assign(createButton(choice, handlers, short), { ariaLabel: label }));
  }
  return rows.values();
}

// Returns the choices that a click on the element `spot` offers. A route replaces the direct move to its square.
export function findChoicesAt(spot, { choices, routes }) {
  const route = routes.find((candidate) => candidate.spot === spot);
  return route ? [route] : choices.filter((choice) => choice.spot === spot);
}

document.addEventListener("pointerdown", ({ target }) => target.closest("#menu, #tip") || closeMenu());
document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  closeMenu();
  clearSelection();
});
