// Panels of cards: the pieces and seats beside the board, and a sheet, such as a shop, in its place.

import { attachChoices, findChoicesAt } from "./choices.js";
import { createElement, enlargeSvgLabels, getElement, parseSvg } from "./dom.js";
import { attachTooltip } from "./tooltip.js";

function createColoredElement(tag, className, text, color) {
  const element = createElement(tag, className, text);
  element.style.color = color;
  return element;
}

// `getChoices` returns the choices of a `spot`. A card that has some is a button.
export function createCard(card, { captions = {}, getChoices = () => [], handlers = null } = {}) {
  const choices = card.spot ? getChoices(card.spot) : [];
  const chips = card.chips.map(({ text, color, strikethrough }) =>
    createColoredElement(strikethrough ? "s" : "span", "chip", text, strikethrough ? "" : color),
  );
  const element = createElement(
    choices.length ? "button" : "div",
    `card ${choices[0]?.role ?? ""}`,
    card.icon ? parseSvg(card.icon) : "",
    createColoredElement("b", "", card.title, card.color),
    card.detail && createElement("span", "detail", card.detail),
    card.text && createElement("span", "text", card.text),
    chips.length ? createElement("span", "chips", ...chips) : "",
  );
  element.classList.toggle("active", card.active);
  element.classList.toggle("muted", card.muted);
  element.classList.toggle("friendly", choices[0]?.friendly ?? false);
  if (card.spot) element.dataset.marks = card.spot;
  if (choices.length) attachChoices(element, choices, captions[card.spot], handlers);
  else if (captions[card.spot]) attachTooltip(element, captions[card.spot]);
  return element;
}

export function createPanel({ heading, note, cards }, cardOptions) {
  return createElement(
    "section",
    "panel",
    createElement("h2", "", heading),
    note && createElement("p", "", note),
    createElement("div", "cards", ...cards.map((card) => createCard(card, cardOptions))),
  );
}

export function drawPanels(state, handlers) {
  const { sheet, panels } = state.view;
  const cardOptions = { captions: state.captions, getChoices: (spot) => findChoicesAt(spot, state), handlers };
  getElement("sheet").hidden = sheet === null;
  getElement("sheet").replaceChildren(sheet ? createPanel(sheet, cardOptions) : "");
  getElement("panels").replaceChildren(...panels.map((panel) => createPanel(panel, cardOptions)));
  for (const id of ["sheet", "panels"]) enlargeSvgLabels(getElement(id));
}
