// The lobby's form. The server supplies its fields, which depend on the values that the user has set.

import { callApi } from "./api.js";
import { createElement, getElement } from "./dom.js";

const container = getElement("fields");
const userSettings = {};

function createField({ key, label, value, options }) {
  const select = createElement("select", "", ...options.map((option) => new Option(option.label, option.value)));
  Object.assign(select, { name: key, value });
  const { note } = options.find((option) => option.value === value);
  const explanation = note && createElement("small", "", note);
  return createElement("label", "field", createElement("span", "", label), select, explanation);
}

export async function refreshLobby() {
  const { fields } = await callApi("lobby", { settings: userSettings });
  const focusedName = document.activeElement.name;
  container.replaceChildren(...fields.map(createField));
  [...container.querySelectorAll("select")].find((select) => select.name === focusedName)?.focus();
}

export function getLobbySettings() {
  return Object.fromEntries([...container.querySelectorAll("select")].map(({ name, value }) => [name, value]));
}

export function addSettingListener(handler) {
  container.addEventListener("change", ({ target }) => {
    userSettings[target.name] = target.value;
    handler();
  });
}
