// An app on the `openai` SDK for Node, whose own runner calls the tool.
import OpenAI from "openai";

import { INSTRUCTIONS, MESSAGES, report, weather } from "./common.mjs";

const client = new OpenAI();
const parameters = { type: "object", properties: { city: { type: "string" } } };
const tools = [{ type: "function", function: { function: weather, parse: JSON.parse, parameters } }];

async function* chat_completions(model, stream) {
  let history = [{ role: "system", content: INSTRUCTIONS }];
  for (const content of MESSAGES) {
    const messages = [...history, { role: "user", content }];
    const runner = client.chat.completions.runTools({ model, messages, tools, stream });
    yield await runner.finalContent();
    history = runner.messages;
  }
}

await report({ chat_completions });
