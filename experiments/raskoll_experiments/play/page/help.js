// The help: the marks and symbols that this game uses, and its glossary.

import { createCard } from "./cards.js";
import { createElement, enlargeSvgLabels, getElement } from "./dom.js";

function createEntry(term, meaning) {
  return [createElement("dt", "", term), createElement("dd", "", meaning)];
}

export function showHelp({ marks, view, glossary }) {
  const markEntries = Object.entries(marks).flatMap(([mark, meaning]) =>
    createEntry(createElement("span", `key ${mark}`), meaning),
  );
  const sections = Object.entries(glossary).flatMap(([heading, terms]) => [
    createElement("h2", "", heading),
    createElement("dl", "", ...Object.entries(terms).flatMap((entry) => createEntry(...entry))),
  ]);
  getElement("marks").replaceChildren(...markEntries);
  getElement("legend").replaceChildren(...view.legend.map((card) => createCard(card)));
  getElement("glossary").replaceChildren(...sections);
  getElement("guide").showModal();
  enlargeSvgLabels(getElement("legend"));
}
