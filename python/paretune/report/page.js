const { figures, hovers } = JSON.parse(document.getElementById("data").textContent);
const table = document.getElementById("trials");
const card = document.getElementById("card");
const recommended = card && [...card.childNodes];
const pick = document.querySelector("tr.pick");

// Users' text only ever enters the page as text nodes.
function element(name, className, ...children) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...children);
  return made;
}

// Puts a trial of the table in the card beside the front.
function choose(row) {
  if (!card || !row) return;
  table.querySelector(".chosen")?.classList.remove("chosen");
  card.classList.toggle("pick", row === pick);
  if (row === pick) return card.replaceChildren(...recommended);
  row.classList.add("chosen");
  const lists = ["objective", "setting", "metric"].map((kind) => {
    const headings = [...table.querySelectorAll(`th.${kind}`)];
    const pairs = headings.map((heading) => [heading, row.cells[heading.cellIndex]]);
    const entries = pairs.filter(([, cell]) => cell.textContent).map(([heading, cell]) => {
      const value = Object.assign(element("dd", "", cell.textContent), { title: cell.title });
      return element("div", "", element("dt", "", heading.textContent), value);
    });
    return element("dl", kind, ...entries);
  });
  const back = element("button", "", `Back to the ${pick.cells[1].textContent.toLowerCase()} one`);
  back.onclick = () => choose(pick);
  const [number, outcome] = [...row.cells].map((cell) => cell.textContent);
  const heading = element("h2", "", `${card.dataset.noun} ${number}`);
  card.replaceChildren(element("p", "role", outcome), heading, ...lists, back);
}

// Numbers come before text, and empty cells last in either direction.
function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const collator = new Intl.Collator(undefined, { numeric: true });
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    const text = cell.dataset.order ?? (cell.title || cell.textContent);
    const number = Number(text.replace("∞", "Infinity"));
    return { row, text, number, kind: text === "" ? 2 : Number(Number.isNaN(number)) };
  });
  keyed.sort((a, b) => a.kind - b.kind || sign * (a.number - b.number || collator.compare(a.text, b.text)));
  table.tBodies[0].replaceChildren(...keyed.map(({ row }) => row));
}

table?.addEventListener("click", ({ target }) => {
  const heading = target.closest("th");
  if (heading) sortBy(heading);
  else choose(target.closest("tr"));
});

// One figure at a time, so that the front is up while the others are drawn.
async function draw() {
  for (const [name, { data, layout }] of Object.entries(figures)) {
    const plot = await drawFigure(document.getElementById(name), data, layout, hovers);
    plot?.on("plotly_click", ({ points }) => choose(document.getElementById(`row-${points[0].customdata}`)));
    await new Promise((resolve) => setTimeout(resolve));
  }
}

const drawn = draw();
