// The blocks that pages are made of: headings, sections, errors, labelled values and JSON.

import { isPresent, refresh } from "../address.js";
import { Problem } from "../api.js";
import { inMoney } from "../format.js";
import { html, useLayoutEffect } from "../preact.js";
import { code, note } from "./values.js";

/** Every page starts with a heading, which also names the tab. The children are its buttons. */
export const Heading = ({ title, about, children }) => html`
  <header class="heading">
    <div><h1 tabindex="-1">${title}</h1>${about && html`<p class="quiet">${about}</p>`}</div>
    <div class="actions">${children}<button name="refresh" onClick=${refresh}>Refresh</button></div>
  </header>`;

export const Section = ({ title, children }) =>
  html`<section aria-label=${title}><h2>${title}</h2>${children}</section>`;

export const Empty = ({ title, children }) =>
  html`<div class="empty"><strong>${title}</strong><p>${children}</p></div>`;

/** Show an error's words, with amounts in the currency, and what is in backticks as code. */
export const explained = (detail) =>
  inMoney(detail)
    .split("`")
    .map((piece, place) => (place % 2 ? code(piece) : piece));

/** Show the error that is stored on a turn, a tool run or a schedule, if there is one. */
export const StoredError = ({ error }) =>
  error && html`<p class="failure">${code(error.code)} ${explained(error.detail)}</p>`;

/** Show an error that was thrown. The children are buttons that remedy it. */
export function Alert({ error, children }) {
  useLayoutEffect(() => {
    if (!(error instanceof Problem)) reportError(error); // The console itself has a bug.
  }, [error]);
  const text = explained(error.message);
  const trace = note(error.request_id && ` (${error.request_id})`);
  return html`<div class="failure" role="alert"><p>${text}${trace}</p>${children}</div>`;
}

const pair = ([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`;

/** List each label with its value, and leave out those that have none. */
export function Facts({ values, class: style = "facts" }) {
  const present = Object.entries(values).filter(([, value]) => isPresent(value));
  return html`<dl class=${style}>${present.map(pair)}</dl>`;
}

/** Show any JSON. An object's strings are shown unquoted, so that code keeps its lines. */
export function Json({ value }) {
  const text = (each) =>
    html`<pre>${typeof each === "string" ? each : JSON.stringify(each, null, 2)}</pre>`;
  const fields = value?.constructor === Object ? Object.entries(value) : [];
  if (!fields.length) return html`<div class="data">${text(value)}</div>`;
  const field = ([name, each]) => pair([name, text(each === "" ? '""' : each)]);
  return html`<dl class="data">${fields.map(field)}</dl>`;
}

export const FoldedJson = ({ label, value }) =>
  html`<details><summary>${label}</summary><${Json} value=${value} /></details>`;

/** Show an object folded, or nothing if it is empty. */
export const Metadata = ({ value, label = "Metadata" }) =>
  Object.keys(value).length > 0 && html`<${FoldedJson} label=${label} value=${value} />`;
