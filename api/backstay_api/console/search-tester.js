// A search of one collection, which shows the passages that an agent would be given.

import { path } from "./address.js";
import { Problem, ask } from "./api.js";
import { Passage, titleOf } from "./documents.js";
import { html } from "./preact.js";
import { Alert, Empty } from "./ui/layout.js";
import { Filter, Filters } from "./ui/lists.js";
import { link } from "./ui/values.js";

/** A failure is returned as `problem`, so the query stays on screen. */
export async function search(id, { q, metadata }) {
  if (!q) return null;
  try {
    return await ask(path`/v1/collections/${id}/search`, { query: q, metadata: parsed(metadata) });
  } catch (problem) {
    return { problem };
  }
}

function parsed(metadata) {
  try {
    return metadata && JSON.parse(metadata);
  } catch {
    throw new Problem({ detail: 'Give the metadata as JSON, such as `{"product": "kettle"}`.' });
  }
}

export const SearchTester = ({ collection, results }) => html`
  <${Filters} submit="Search">
    <${Filter} label="Query" name="q" class="wide" placeholder="What a user might ask" data-start />
    <${Filter} label="Metadata, as JSON" name="metadata" placeholder="Optional" />
  <//>
  ${results ? found(results) : invitation(collection)}`;

function invitation({ embedding_model: model }) {
  const how = model
    ? `It is by words and by meaning. ${model} embeds each query, at your cost.`
    : "It is by words alone, and costs nothing.";
  return html`<${Empty} title="Try a search">${how}<//>`;
}

function found({ problem, data, warnings }) {
  if (problem) return html`<${Alert} error=${problem} />`;
  const none = html`<${Empty} title="Nothing matches">No passage was found for this query.<//>`;
  return [
    warnings.map(({ detail }) => html`<div class="waiting" role="status"><p>${detail}</p></div>`),
    data.length ? html`<ol class="passages" aria-label="Results">${data.map(result)}</ol>` : none,
  ];
}

function result(each) {
  const lead = link(titleOf(each), path`/documents/${each.document_id}`, { page: each.page });
  const score = each.score.toLocaleString([], { maximumSignificantDigits: 3 });
  const trail = html`<small class="number">Score ${score}</small>`;
  return html`<${Passage} passage=${each} lead=${lead} trail=${trail} />`;
}
