// The modal dialogs that interrupt play.

import { getElement } from "./dom.js";

const question = getElement("question");

// Resolves to whether the user chose the button labeled `confirmLabel`.
export function askQuestion(text, confirmLabel) {
  getElement("question-text").textContent = text;
  getElement("confirm").textContent = confirmLabel;
  question.returnValue = "";
  question.showModal();
  return new Promise((resolve) => {
    question.addEventListener("close", () => resolve(question.returnValue === "confirmed"), { once: true });
  });
}

getElement("confirm").addEventListener("click", () => question.close("confirmed"));
for (const button of document.querySelectorAll("#cancel, #continue, dialog .close")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}
