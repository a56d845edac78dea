// What the Node apps in this folder share. They do what `common.py` describes.

export const INSTRUCTIONS = "You are brief.";
export const MESSAGES = ["What is the weather in Oslo?", "Thanks!"];

export const weather = ({ city }) => `Sunny in ${city}, 21 °C.`;

export async function report(apps) {
  const answers = {};
  for (const [name, app] of Object.entries(apps)) {
    for (const model of process.argv.slice(2)) {
      answers[`${name} ${model} whole`] = await Array.fromAsync(app(model, false));
      answers[`${name} ${model} streamed`] = await Array.fromAsync(app(model, true));
    }
  }
  console.log(JSON.stringify(answers));
}
