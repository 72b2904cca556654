// Compares two texts word by word.

const MOST_PAIRS = 16e6; // Beyond this, what lies between the shared ends counts as replaced.

// Each word, placeholder or sign keeps the space before it, and a line break stands alone.
const words = (text) => text.match(/\n|[^\S\n]*(?:\{[\p{L}\p{N}_ .]+\}|[\p{L}\p{N}_]+|\S)|[^\S\n]+/gu) ?? [];

// Runs of [mark, text], where the mark is "=", "-" or "+".
function compare(before, after) {
  const [a, b] = [words(before), words(after)];
  let [head, tail] = [0, 0];
  const shortest = Math.min(a.length, b.length);
  while (head < shortest && a[head] === b[head]) head++;
  while (head + tail < shortest && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const middle = align(a.slice(head, a.length - tail), b.slice(head, b.length - tail));
  return grouped([["=", a.slice(0, head).join("")], ...middle, ["=", a.slice(a.length - tail).join("")]]);
}

// By the longest common subsequence.
function align(a, b) {
  if (a.length * b.length > MOST_PAIRS) return [["-", a.join("")], ["+", b.join("")]];
  const shared = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      shared[i][j] = a[i] === b[j] ? shared[i + 1][j + 1] + 1 : Math.max(shared[i + 1][j], shared[i][j + 1]);
  const steps = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) steps.push(["=", a[i++], j++]);
    else if (j === b.length || (i < a.length && shared[i + 1][j] >= shared[i][j + 1])) steps.push(["-", a[i++]]);
    else steps.push(["+", b[j++]]);
  }
  return steps;
}

function grouped(steps) {
  const runs = [];
  for (const [mark, text] of steps) {
    if (runs.at(-1)?.[0] === mark) runs.at(-1)[1] += text;
    else if (text) runs.push([mark, text]);
  }
  // A space before both a word and its replacement is no change.
  return runs.flatMap(([mark, text], i) => {
    const [gone, come] = mark === "-" ? [runs[i], runs[i + 1]] : [runs[i - 1], runs[i]];
    if (gone?.[0] !== "-" || come?.[0] !== "+" || gone[1][0] !== " " || come[1][0] !== " ") return [[mark, text]];
    return mark === "-" ? [["=", " "], [mark, text.slice(1)]] : [[mark, text.slice(1)]];
  });
}
