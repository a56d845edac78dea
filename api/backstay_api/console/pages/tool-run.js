import { path, refresh } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { originOf, runCard } from "../runs.js";
import { heading } from "../widgets.js";

export default async function toolRun({ id }) {
  const run = await get(path`/v1/tool-runs/${id}`);
  const about = originOf(run);
  return [heading("Tool run", h("code", run.id)), runCard(run, refresh, { open: true, about })];
}
