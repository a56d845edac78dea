import { refresh } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { needsApproval, originOf, runCard } from "../runs.js";
import { PAGE_SIZE, empty, filters, heading, paged, search, unlessFiltered } from "../widgets.js";

export default async function approvals({ query: { user, tool, cursor } }) {
  // Runs also wait for clients and connections, so a page of them may hold no approval.
  let page = { next_cursor: cursor };
  do {
    page = await get("/v1/tool-runs", {
      status: "waiting",
      user,
      tool,
      cursor: page.next_cursor,
      limit: PAGE_SIZE,
    });
    page.data = page.data.filter(needsApproval);
  } while (!page.data.length && page.next_cursor);

  const card = (run) => runCard(run, refresh, { about: originOf(run) });
  return [
    heading(
      "Approvals",
      "Tool calls that wait for a decision. You can also decide in a user’s place.",
    ),
    filters(search("user", "User"), search("tool", "Tool")),
    paged(
      page,
      (runs) => h("div.stack", runs.map(card)),
      unlessFiltered(
        empty(
          "Nothing is waiting",
          "A call appears here when its tool’s approval is ask_tenant or ask_user.",
        ),
      ),
    ),
  ];
}
