// The columns of a ledger, and the two ways to give credit: a grant and a refund.

import { path } from "./address.js";
import { post, tenant } from "./api.js";
import { money, signedMoney, toMicros, used } from "./format.js";
import { html } from "./preact.js";
import { FormButton, toast } from "./ui/dialogs.js";
import { Field } from "./ui/forms.js";
import { badge, link, note, sessionLink, time, userLink } from "./ui/values.js";

export const sum = (rows, name) => rows.reduce((total, row) => total + row[name], 0);

export const charged = (entries) => -sum(entries, "amount_micros");

const AmountField = (props) => html`
  <${Field} label="Amount in ${tenant.currency.toUpperCase()}" name="amount" inputmode="decimal"
    ...${props} />`;

export function GrantButton({ user, onDone }) {
  async function grant({ amount, reason, expires }, key) {
    const body = {
      amount_micros: toMicros(amount),
      reason: reason || null,
      expires_at: expires ? new Date(expires) : null,
    };
    const granted = await post(path`/v1/users/${user}/grants`, body, key);
    toast(`Granted ${money(granted.amount_micros)}.`);
    onDone();
  }
  return html`
    <${FormButton} class="primary" label="Grant credit" title="Grant credit" confirm="Grant"
      about="For ${user}, or whoever pays for them. A grant cannot be taken back." action=${grant}>
      <${AmountField} required />
      <${Field} label="Reason" name="reason" hint="Optional. The user can read it." />
      <${Field} label="Expires" name="expires" type="datetime-local"
        hint="Optional, in your time zone." />
    <//>`;
}

function RefundButton({ entry, onDone }) {
  const left = -entry.amount_micros - entry.refunded_micros;
  if (entry.kind !== "charge" || !(left > 0)) return null;
  async function refund({ amount }, key) {
    const body = { amount_micros: amount ? toMicros(amount) : null };
    const refunded = await post(path`/v1/ledger/${entry.id}/refund`, body, key);
    toast(`Refunded ${money(refunded.amount_micros)}.`);
    onDone();
  }
  return html`
    <${FormButton} class="small" label="Refund" action=${refund}
      title="Refund a charge of ${money(-entry.amount_micros)}"
      about="It goes back to ${entry.payer}, as credit that does not expire.">
      <${AmountField} hint="Leave it empty to refund all that is left: ${money(left)}." />
    <//>`;
}

/** With `owner`, the columns are for that user's ledger, and say where and when entries arose. */
export function ledgerColumns(onRefund, owner) {
  const origin = (entry) => [
    sessionLink(entry.session_id, entry.turn_id) ??
      (entry.tool_run_id && link("Tool run", path`/tool-runs/${entry.tool_run_id}`)),
    entry.call_id && link("Call", path`/calls/${entry.call_id}`),
    entry.document_id && link("Document", path`/documents/${entry.document_id}`),
    entry.user !== owner && html`<small>by ${userLink(entry.user)}</small>`,
    entry.payer !== owner && html`<small>paid by ${userLink(entry.payer)}</small>`,
  ];
  return {
    Kind: (entry) => badge(entry.kind),
    For: ({ model, tool, paid_micros, usage, estimated }) => [
      model ?? tool ?? (paid_micros ? `A payment of ${money(paid_micros)}` : null),
      model && used(usage) && note([used(usage), estimated && ", estimated"]),
    ],
    ...(owner && { Where: origin, When: (entry) => time(entry.created_at) }),
    "Your cost.number": (entry) => entry.cost_micros !== 0 && money(entry.cost_micros),
    "Amount.number": (entry) => [
      signedMoney(entry.amount_micros),
      entry.refunded_micros > 0 && note(`Refunded ${money(entry.refunded_micros)}`),
    ],
    "Actions.controls": (entry) => html`<${RefundButton} entry=${entry} onDone=${onRefund} />`,
  };
}
