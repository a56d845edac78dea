// Finds the marks in an answer, such as [1], [1, 2] and [1-3], that stand for its citations.

// Code is matched too, so that the `[1]` of `items[1]` within it is passed over.
const CODE_OR_MARK = /```[^]*?(?:```|$)|`[^`\n]+`|[[【]\^?(\d[\d ,;，、–-]{0,200})[\]】]/g;
const LONGEST_RANGE = 20;

function numbersIn(mark) {
  return [...mark.matchAll(/(\d+)(?: ?[-–] ?(\d+))?/g)].flatMap(([, first, last = first]) => {
    const length = last - first + 1;
    return length > LONGEST_RANGE ? [] : Array.from({ length }, (_, step) => Number(first) + step);
  });
}

/** Cut `text` into strings and citations. A number that has no citation stays text. */
export function withCitations(text, citations) {
  const cited = new Map(citations.map((each) => [each.number, each]));
  const pieces = [];
  let end = 0;
  for (const { 0: whole, 1: mark = "", index } of text.matchAll(CODE_OR_MARK)) {
    const numbers = numbersIn(mark);
    if (!numbers.some((number) => cited.has(number))) continue;
    pieces.push(text.slice(end, index), ...numbers.map((each) => cited.get(each) ?? `[${each}]`));
    end = index + whole.length;
  }
  return [...pieces, text.slice(end)];
}
