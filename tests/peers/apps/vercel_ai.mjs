// Apps on Vercel's AI SDK, with its default providers. The default for OpenAI speaks Responses.
import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

import { INSTRUCTIONS, MESSAGES, report, weather } from "./common.mjs";

const tools = { weather: tool({ inputSchema: z.object({ city: z.string() }), execute: weather }) };

const appOn = (provider) =>
  async function* (model, streams) {
    const messages = [];
    for (const content of MESSAGES) {
      messages.push({ role: "user", content });
      const result = await (streams ? streamText : generateText)({
        model: provider(model),
        system: INSTRUCTIONS,
        messages,
        tools,
        stopWhen: stepCountIs(5),
        onError({ error }) {
          console.error(error);
          process.exit(1);
        },
      });
      yield await result.text;
      messages.push(...(await result.responseMessages));
    }
  };

await report({
  responses: appOn(openai),
  chat_completions: appOn(openai.chat),
  messages: appOn(anthropic),
});
