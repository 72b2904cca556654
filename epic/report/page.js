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

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("tr")?.querySelector("[data-row]");
  if (target.dataset.file) save(target.dataset.file);
  else if (opener) toggle(opener);
});

document.addEventListener("input", ({ target }) => {
  const wanted = target.value.toLowerCase().split(/\s+/);
  for (const row of target.closest("figure").querySelector("tbody").rows) {
    const text = row.className ? null : [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = text === null ? row.previousElementSibling.hidden : !wanted.every((word) => text.includes(word));
  }
});

const { panels } = await data;
document.querySelectorAll(".panel").forEach((panel, i) => panel.append(...draw(panels[i])));
