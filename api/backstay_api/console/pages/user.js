// One user: their balance, plan, grants, ledger and memories.

import { path, refresh } from "../address.js";
import { get, getPage } from "../api.js";
import { GrantButton, ledgerColumns } from "../credit.js";
import { bytes, capital, money, words } from "../format.js";
import { Memories, loadMemories } from "../memories.js";
import { html } from "../preact.js";
import { Empty, Facts, Heading, Metadata, Section } from "../ui/layout.js";
import { Filter, Filters, PagedTable } from "../ui/lists.js";
import { link, note, time, userLink } from "../ui/values.js";

const KINDS = ["charge", "grant", "refund", "reversal", "expiry", "invoiced", "absorbed"];
const GRANT_COLUMNS = {
  "Grant.lead": (grant) => [grant.reason ?? capital(words(grant.source)), note(grant.external_id)],
  Given: (grant) => time(grant.created_at),
  Expires: (grant) => time(grant.expires_at) ?? "Never",
  "Amount.number": (grant) => money(grant.amount_micros),
  "Left.number": (grant) => money(grant.remaining_micros),
};

export async function load({ id, query }) {
  const at = path`/v1/users/${id}`;
  const user = await get(at); // This comes first, since reading a balance creates a mistyped user.
  const balance = await get(`${at}/balance`);
  const [plan, grants, ledger, memories] = await Promise.all([
    balance.plan && get(path`/v1/plans/${balance.plan}`),
    get(path`/v1/users/${balance.payer}/grants`, { cursor: query.grants, limit: 5 }),
    getPage(`${at}/ledger`, { kind: query.kind, cursor: query.cursor }),
    loadMemories(id, query),
  ]);
  return { user, balance, plan, grants, ledger, memories };
}

export default function User({ id, data, query }) {
  const { user, balance, plan, grants, ledger, memories } = data;
  const about = user.payer && html`Spends the plan and credit of ${userLink(user.payer)}.`;
  const tiles = {
    Balance: money(balance.balance_micros),
    "Held for calls": money(balance.held_micros),
    "Can spend": money(balance.spendable_micros),
    Plan: balance.plan,
  };
  const links = [
    link("Sessions", "/sessions", { user: id }),
    link("Calls", "/calls", { user: id }),
    link("Tool runs", "/tool-runs", { user: id }),
    link("Schedules", "/schedules", { user: id }),
    link("Connections", "/connections", { user: id }),
    link("Collections", "/collections", { user: id }),
    // A payer's usage includes that of their members. A team usually has no other usage.
    link("Usage", "/usage", user.payer ? { user: id } : { payer: id }),
    !user.payer && link("Users they pay for", "/users", { payer: id }),
  ];
  return html`
    <${Heading} title=${user.id} about=${about}><${GrantButton} user=${id} onDone=${refresh} /><//>
    <${Facts} class="tiles" values=${tiles} />
    ${plan && html`<${PlanTerms} plan=${plan} user=${user} />`}
    <div class="links">${links}<small>First seen ${time(user.created_at)}</small></div>
    <${Metadata} value=${user.metadata} />
    <${Section} title="Grants">
      <${PagedTable} page=${grants} columns=${GRANT_COLUMNS} cursor="grants">
        <${Empty} title="No grants">Credit comes from a plan, a payment or you.<//>
      <//>
    <//>
    <${Section} title="Ledger">
      <${Filters}><${Filter} label="Kind" name="kind" options=${KINDS} /><//>
      <${PagedTable} page=${ledger} columns=${ledgerColumns(refresh, id)}>
        <${Empty} title="No entries">Each grant, charge and refund is listed here.<//>
      <//>
    <//>
    <${Memories} page=${memories} search=${query.q} />`;
}

const PlanTerms = ({ plan, user }) => html`
  <div class="links">
    <small>The plan gives ${bytes(plan.storage_limit_bytes)} of storage</small>
    ${plan.fallback_model && note(`Falls back to ${plan.fallback_model}`)}
    ${user.period_anchor && html`<small>Periods run from ${time(user.period_anchor)}</small>`}
  </div>`;
