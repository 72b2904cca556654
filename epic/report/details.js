// Draws the parts of parts.py. A run's text only ever becomes text nodes.

// Control and direction characters would hide or reorder code, so they are spelled out.
const visible = (text) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu, (c) => `\\u${c.codePointAt(0).toString(16).padStart(4, "0")}`);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(2)) element.append(typeof child === "string" ? visible(child) : child);
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const titled = (title, ...children) => html("div", {}, html("h4", {}, title), ...children);
const draw = (parts) => parts.map((part) => PARTS[part.kind](part));

const marked = (runs) => runs.map(([mark, text]) => (mark === "=" ? text : html(mark === "+" ? "ins" : "del", {}, text)));

const PARTS = {
  heading: ({ text }) => html("h3", {}, text),
  facts: ({ pairs }) =>
    html("dl", { class: "facts" }, pairs.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)))),
  code: ({ title, text }) => titled(title, html("pre", {}, text.replace(/^\n+/, "").trimEnd())),
  change: (part) => titled(part.title, html("pre", {}, marked(compare(part.old.trimEnd(), part.new.trimEnd())))),
  failures: ({ title, tests }) =>
    titled(title, tests.map(([test, fault]) => html("pre", {}, test.trimEnd(), html("div", { class: "bad" }, fault)))),
  folded: ({ title, parts }) => html("details", {}, html("summary", {}, title), draw(parts)),
  sides: ({ parts }) => html("div", parts.length > 1 ? { class: "pair" } : {}, draw(parts)),
  patch: ({ title, text }) => titled(title, html("pre", {}, patchLines(text.replace(/\r?\n$/, "").split(/\r?\n/)))),
  lineage,
};

// Where as many lines come as go, each is compared with the one that it replaces.
function patchLines(lines) {
  const rows = [];
  for (let at = 2; at < lines.length; ) {
    const take = (sign) => {
      const start = at;
      while (lines[at]?.[0] === sign) at++;
      return lines.slice(start, at).map((line) => line.slice(1));
    };
    const [gone, come] = [take("-"), take("+")];
    const side = (own, sign, name) =>
      own.map((line, i) => {
        const runs = gone.length === come.length ? compare(gone[i], come[i]) : [["=", line]];
        return html("div", { class: name }, sign, marked(runs.filter(([mark]) => mark === "=" || mark === sign)));
      });
    rows.push(side(gone, "-", "minus"), side(come, "+", "plus"));
    if (!gone.length && !come.length) rows.push(html("div", lines[at][0] === " " ? {} : { class: "quiet" }, lines[at++]));
  }
  return rows;
}

function lineage({ nodes, chosen, measure }) {
  const byNumber = new Map(nodes.map((node) => [node.number, node]));
  const view = html("div", {});
  const first = byNumber.get(chosen) ?? nodes.at(-1);
  // An elite is its parent over again, and so would show no change.
  let against = JSON.stringify(first.prompt) === JSON.stringify(byNumber.get(first.parents[0])?.prompt) ? "original" : "parent";
  const tree = familyTree(nodes, byNumber, chosen, show);

  function show(node) {
    tree.select(node);
    const parent = byNumber.get(node.parents[0]);
    const base = !parent ? node : against === "parent" ? parent : against === "original" ? nodes[0] : node;
    const choices = ["parent", "original", "nothing"].map((choice) => {
      const button = html("button", { type: "button", "aria-pressed": choice === against }, choice);
      button.onclick = () => ((against = choice), show(node));
      return button;
    });
    const names = Object.keys({ ...base.prompt, ...node.prompt }).filter((name) => base.prompt[name] || node.prompt[name]);
    // Of a template's many sections, the changes alone.
    const shown = names.filter((name) => names.length < 4 || base === node || base.prompt[name] !== node.prompt[name]);
    const prompt = shown.map((name) => ({
      kind: "change",
      title: `Prompt: ${name}${base === node ? "" : `, against #${base.number}`}`,
      old: base.prompt[name] ?? "",
      new: node.prompt[name] ?? "",
    }));
    const origin = node.operator + (node.parents.length ? `, from #${node.parents.join(" and #")}` : "");
    view.replaceChildren(
      html("p", {}, html("b", {}, `#${node.number}${node.number === chosen ? " (returned)" : ""}`), ` ${origin}: ${node.remark}`),
      html("div", { class: "switch" }, parent ? ["Compare with", choices] : []),
      html("div", node.parts.length ? { class: "pair" } : {}, html("div", {}, draw(prompt)), html("div", {}, draw(node.parts))),
    );
  }

  show(first);
  const key = `Each box is a prompt with its ${measure}${chosen === null ? "" : ", and ★ was returned"}. Choose one to read it.`;
  return html("div", {}, nodes.length > 1 ? titled(key, html("div", { class: "tree" }, tree.element)) : [], view);
}

function familyTree(nodes, byNumber, chosen, show) {
  const generations = [...new Set(nodes.map((node) => node.generation))].sort((a, b) => a - b);
  const columns = generations.map((generation) => nodes.filter((node) => node.generation === generation));
  const [wide, step] = [84, generations.length > 7 ? 96 : 140];
  const tallest = Math.max(...columns.map((column) => column.length));
  const places = new Map(
    columns.flatMap((column, i) => column.map((node, j) => [node, [2 + step * i, 32 + 28 * (j + (tallest - column.length) / 2)]])),
  );
  const edges = nodes.flatMap((node) =>
    node.parents.filter((number) => byNumber.has(number)).map((number) => {
      const [[x0, y0], [x1, y1]] = [places.get(byNumber.get(number)), places.get(node)];
      const bend = (x0 + wide + x1) / 2;
      // An edge that skips a generation dips below it, or it would seem to come from there.
      const [low, middle] = [36 + 28 * tallest, wide / 2];
      const dip = `M${x0 + middle},${y0}C${x0 + middle},${low} ${x1 + middle},${low} ${x1 + middle},${y1}`;
      return [node, svg("path", { d: x1 - x0 > step ? dip : `M${x0 + wide},${y0}C${bend},${y0} ${bend},${y1} ${x1},${y1}` })];
    }),
  );
  const boxes = nodes.map((node) => {
    const [[x, y], fitness] = [places.get(node), node.fitness ?? 0];
    const fill = [[255, 0], [255, 94], [255, 153]].map(([pale, deep]) => Math.round(pale + (deep - pale) * fitness));
    const label = `${node.number === chosen ? "★ " : ""}#${node.number}${node.fitness === null ? "" : ` · ${fitness.toFixed(2)}`}`;
    const box = svg(
      "g",
      { role: "button", tabindex: 0, class: fitness > 0.65 ? "dark" : "", "data-number": node.number },
      svg("title", {}, `${node.operator}: ${node.remark}`),
      svg("rect", { x, y: y - 11, width: wide, height: 22, rx: 4, fill: `rgb(${fill})` }),
      svg("text", { x: x + wide / 2, y: y + 4 }, label),
    );
    box.onclick = () => show(node);
    box.onkeydown = (event) => event.key === "Enter" && show(node);
    return box;
  });
  const titles = generations.map((generation, i) => svg("text", { x: 2 + step * i + wide / 2, y: 12 }, `generation ${generation}`));
  const [width, height] = [step * (columns.length - 1) + wide + 4, 32 + 28 * tallest];
  const size = { width, height, viewBox: `0 0 ${width} ${height}` };

  function select(selected) {
    const trail = new Set([selected]);
    for (const node of trail) for (const number of node?.parents ?? []) trail.add(byNumber.get(number));
    for (const [child, edge] of edges) edge.classList.toggle("trail", trail.has(child));
    boxes.forEach((box, i) => box.setAttribute("aria-pressed", nodes[i] === selected));
  }
  return { element: svg("svg", size, titles, edges.map(([, edge]) => edge), boxes), select };
}
