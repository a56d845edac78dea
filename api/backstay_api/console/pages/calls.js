// The list of calls that store nothing, such as chat completions and embeddings.

import { path } from "../address.js";
import { getPage } from "../api.js";
import { duration, money, used } from "../format.js";
import { html } from "../preact.js";
import { Heading } from "../ui/layout.js";
import { Filter, Filters, NoRows, PagedTable } from "../ui/lists.js";
import { badge, link, note, time, userLink } from "../ui/values.js";

const KINDS = ["chat", "embedding", "image", "speech", "transcription"];
const STATUSES = ["running", "completed", "failed", "cancelled"];
const COLUMNS = {
  "Model.lead": (call) => [link(call.model, path`/calls/${call.id}`), note(call.kind)],
  Status: (call) => [badge(call.status), note(call.error?.code)],
  User: (call) => userLink(call.user),
  Used: (call) => used(call.usage),
  When: (call) => time(call.created_at),
  "Took.number": (call) => duration(call.latency_ms),
  "Charged.number": (call) => money(call.charge_micros),
};

export const load = ({ query: { user, kind, model, status, cursor } }) =>
  getPage("/v1/calls", { user, kind, model, status, cursor });

export default function Calls({ data }) {
  return html`
    <${Heading} title="Calls"
      about="Requests to a model outside any session. What was said in them is not stored." />
    <${Filters}>
      <${Filter} label="User" name="user" />
      <${Filter} label="Model" name="model" />
      <${Filter} label="Kind" name="kind" options=${KINDS} />
      <${Filter} label="Status" name="status" options=${STATUSES} />
    <//>
    <${PagedTable} page=${data} columns=${COLUMNS}>
      <${NoRows} title="No calls yet">
        Point an OpenAI or Anthropic client at this server, and its calls appear here.
      <//>
    <//>`;
}
