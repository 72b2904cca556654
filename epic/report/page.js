// Opens rows, filters them and saves exports.

async function unpack() {
  const text = atob(document.getElementById("data").textContent);
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}
const data = unpack();

async function save(name) {
  const href = URL.createObjectURL(new Blob([(await data).files[name]]));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function toggle(button) {
  const row = button.closest("tr");
  const parts = (await data).details[row.closest("figure").dataset.name][button.dataset.row];
  const opens = button.getAttribute("aria-expanded") === "false";
  button.setAttribute("aria-expanded", opens);
  if (!opens) return row.nextElementSibling.remove();
  const cell = html("td", { colspan: row.cells.length }, html("div", { class: "details" }, draw(parts)));
  row.after(html("tr", { class: "opened" }, cell));
}

// A row is shown if it has every word of the search, and the value of the button that is pressed.
function filter(figure) {
  const words = (figure.querySelector("input")?.value ?? "").toLowerCase().split(/\s+/);
  const pressed = figure.querySelector('[data-only][aria-pressed="true"]');
  const only = pressed?.dataset.only;
  for (const row of figure.querySelector("tbody").rows) {
    if (row.className === "opened") {
      row.hidden = row.previousElementSibling.hidden;
      continue;
    }
    const cells = [...row.cells].map((cell) => cell.textContent);
    const text = cells.join(" ").toLowerCase();
    const chosen = !only || cells[pressed.parentElement.dataset.column] === only;
    row.hidden = !chosen || !words.every((word) => text.includes(word));
  }
}

function press(button) {
  for (const other of button.parentElement.children) other.setAttribute("aria-pressed", other === button);
  filter(button.closest("figure"));
}

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("tr")?.querySelector("[data-row]");
  if (target.dataset.file) save(target.dataset.file);
  else if ("only" in target.dataset) press(target);
  else if (opener) toggle(opener);
});

document.addEventListener("input", ({ target }) => filter(target.closest("figure")));

const { panels } = await data;
document.querySelectorAll(".panel").forEach((panel, i) => panel.append(...draw(panels[i])));
