// Tables, paging and filters. The cursor and the filters are kept in the page's address.

import { amended, go, here } from "../address.js";
import { html } from "../preact.js";
import { Field, valuesOf } from "./forms.js";
import { Alert, Empty } from "./layout.js";
import { link } from "./values.js";

/**
 * `columns` maps each title to a function that gives a row's cell. A title may end in the name of
 * a CSS class, as in `Amount.number`.
 */
export function Table({ rows, columns }) {
  const all = Object.entries(columns).map(([name, cell]) => [cell, ...name.split(".")]);
  const head = ([, title, style]) =>
    html`<th scope="col" class=${style}><span>${title}</span></th>`;
  const cells = (row) =>
    all.map(
      ([cell, title, style]) => html`<td class=${style} data-title=${title}>${cell(row)}</td>`,
    );
  return html`
    <table>
      <thead><tr>${all.map(head)}</tr></thead>
      <tbody>${rows.map((row) => html`<tr key=${row.id}>${cells(row)}</tr>`)}</tbody>
    </table>`;
}

/**
 * Show a `page` from `getPage` as a table of `columns`, with links to the other pages.
 *
 * The children are shown if the page is empty, and `body` replaces the table if it is given.
 * `cursor` names the parameter in the address, so that one screen can hold several lists.
 * `labels` are those of the links to the first page and to the next.
 */
export function PagedTable({ page, columns, body, cursor = "cursor", labels, children }) {
  const [first, next] = labels ?? ["Newest", "Older"];
  const button = (text, to) =>
    html`<a class="button" href=${amended({ [cursor]: to })}>${text}</a>`;
  const newest = here().query[cursor] && button(first, null);
  const older = page.next_cursor && button(next, page.next_cursor);
  const table = body ?? html`<${Table} rows=${page.data} columns=${columns} />`;
  return html`
    ${page.problem ? html`<${Alert} error=${page.problem} />` : page.data.length ? table : children}
    ${(newest || older) && html`<div class="pager">${newest}${older}</div>`}`;
}

/** This is `Empty`, except that a filtered list says that nothing matches. */
export const NoRows = (props) =>
  Object.keys(here().query).length
    ? html`<${Empty} title="Nothing matches">${link("Clear the filters", here().where)}<//>`
    : html`<${Empty} ...${props} />`;

/** Put the fields' values into the address, and go back to the list's first page. */
export function Filters({ cursor = "cursor", submit = "Apply", children }) {
  function apply(event) {
    event.preventDefault();
    go(amended({ cursor: null, [cursor]: null, ...valuesOf(event.target) }));
  }
  const applyChoice = ({ target }) => target.matches("select") && target.form.requestSubmit();
  return html`
    <form class="filters" role="search" onSubmit=${apply} onChange=${applyChoice}>
      ${children}<button name="apply">${submit}</button>
    </form>`;
}

/** This is a `Field` that starts with the value which the address has for its `name`. */
export function Filter({ options, ...props }) {
  const kind = options ? { options: [["", "Any"], ...options] } : { type: "search" };
  return html`<${Field} defaultValue=${here().query[props.name]} ...${kind} ...${props} />`;
}
