// The search box, and the hint on whatever is too wide to show whole.
(() => {
  const root = new URL(".", document.currentScript.src);
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };

  const dialog = document.getElementById("search"), input = dialog.querySelector("input");
  const list = dialog.querySelector("ol"), note = dialog.querySelector("[role=status]");
  let loading;
  const load = () =>
    (loading ??= new Promise((onload) =>
      document.head.append(make("script", { src: new URL("sections.js", root), onload }))));
  const open = () => { dialog.showModal(); input.select(); load(); };

  async function show() {
    await load();
    const hits = search(input.value);
    note.textContent = hits.length || !input.value.trim() ? "" : "Nothing matches. Try another word for it.";
    list.replaceChildren(...hits.map((hit) => {
      const where = [hit.part, hit.page !== hit.title && hit.page].filter(Boolean).join(" › ");
      const text = hit.excerpt.map(([piece, found]) => (found ? make("mark", {}, piece) : piece));
      return make("li", {}, make("a", { href: new URL(hit.url, root), onclick: () => dialog.close() },
        make("b", {}, hit.title), make("small", {}, where), make("span", {}, ...text)));
    }));
  }

  input.oninput = show;
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  dialog.onkeydown = (event) => {
    const stops = [input, ...list.querySelectorAll("a")], at = stops.indexOf(document.activeElement);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[at + step]?.focus();
    else if (event.key === "Enter" && at === 0) stops[1]?.click();
    else if (event.key === "Escape") dialog.close();
    else return;
    event.preventDefault();
  };
  addEventListener("keydown", (event) => {
    if (event.key === "/" && !dialog.open) { event.preventDefault(); open(); }
  });
  document.querySelector(".quarto-navbar-tools").prepend(
    make("button", { id: "open-search", title: "Search (/)", onclick: open }, make("i", { className: "bi bi-search" }), " Search"));

  function hint() {
    const main = document.querySelector("main");
    const formulas = [...main.querySelectorAll(".math.inline")];
    formulas.forEach((formula) => formula.classList.remove("boxed"));
    const edge = main.getBoundingClientRect().right;
    formulas.filter((formula) => !formula.closest("table") && formula.getBoundingClientRect().right > edge + 1)
      .forEach((formula) => formula.classList.add("boxed"));
    const boxes = [...main.querySelectorAll("pre, table.table, div.output, .math.display, .boxed")];
    boxes.map((box) => box.scrollWidth > box.clientWidth + 2).forEach((wide, at) => {
      boxes[at].classList.toggle("scrolls", wide);
      if (wide) boxes[at].tabIndex = 0;
    });
  }
  addEventListener("load", () => { hint(); document.fonts.ready.then(hint); });
  addEventListener("resize", hint);
  document.addEventListener("toggle", (event) => document.readyState === "complete" && hint(), true);
})();
