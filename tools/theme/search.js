// Rank the sections of tools/search.py for a query. Words match whole, but for their endings.
(() => {
  const STOP = new Set("a an and do for how i in is my of on the to what with".split(" "));
  const WORD = /[\p{L}\p{N}]+/gu;

  const stem = (word) =>
    word.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase()
      .replace(/(?<=...)iz(?=[aei])/, "is").replace(/(?<=...)our/, "or")
      .replace(/(?<=..)ies$/, "y").replace(/(?<=.[^s])s$/, "")
      .replace(/(?<=....)(ing|ed|e)$/, "");
  const words = (text) => {
    const all = (text.match(WORD) ?? []).filter((word) => word !== "s");
    const kept = all.filter((word) => !STOP.has(word.toLowerCase()));
    return (kept.length ? kept : all).map(stem);
  };
  const phrase = (text) => ` ${words(text).join(" ")} `;
  const count = (text, word) => text.split(` ${word} `).length - 1;

  let prepared;
  const prepare = () =>
    (prepared ??= SECTIONS.map((section) => {
      const [title, page, text, code] = ["title", "page", "text", "code"].map((key) => phrase(section[key]));
      const terms = section.terms.map(phrase), listed = terms.join("");
      return { section, title, page, text, terms, listed, all: title + page + text + code + listed };
    }));

  function score(entry, query, wanted, rarity) {
    const { section, title, page, text, terms, listed } = entry;
    const whole = ` ${wanted.join(" ")} `;
    let sum = 0;
    wanted.forEach((word, at) => {
      const n = count(text, word), has = (field) => field.includes(` ${word} `);
      const heading = has(title) * (section.top ? 4 : section.api ? 1.5 : 2.5);
      sum += rarity[at] * (0.2 + heading + 2 * has(listed) + has(page) + (2 * n) / (n + 0.8 + text.length / 1500));
    });
    sum /= rarity.reduce((a, b) => a + b);
    if (wanted.length > 1) sum += 3 * title.includes(whole) + 2 * text.includes(whole);
    if (title === whole) sum += section.top ? 6 : 3;
    // A listed term may come with other words, as in "SVC class_weight".
    if (terms.some((term) => whole.includes(term))) sum += 3;
    sum *= section.weight;
    if (terms.includes(whole)) sum += 100;
    if (section.api && `.${query}`.endsWith(`.${section.title}`)) sum += /[A-Z._]/.test(query) ? 200 : 4;
    return sum;
  }

  function excerpt(text, wanted) {
    const hit = [...text.matchAll(WORD)].find((word) => wanted.includes(stem(word[0])));
    const start = hit && hit.index > 70 ? text.indexOf(" ", hit.index - 70) + 1 : 0;
    const end = text.indexOf(" ", start + 190);
    return (start ? "… " : "") + (end < 0 ? text.slice(start) : text.slice(start, end) + " …");
  }

  /** Return the best section of each page, or of each class, best first. */
  function search(query) {
    query = query.trim().replace(/\(\)$/, "");
    const entries = prepare();
    let wanted = words(query.replace(/^gplin\.(\w+\.(?=[A-Z]))?/, ""));
    const having = (word) => entries.filter((entry) => entry.all.includes(` ${word} `));
    // A last word that occurs nowhere may be half typed.
    const last = wanted.at(-1);
    if (last?.length > 2 && !having(last).length) {
      const longer = new RegExp(` (${last}\\S*)`);
      const found = entries.map((entry) => longer.exec(entry.title + entry.listed)).find(Boolean);
      if (found) wanted[wanted.length - 1] = found[1];
    }
    wanted = wanted.filter((word) => having(word).length);
    if (!wanted.length) return [];
    const rarity = wanted.map((word) => Math.log(1 + entries.length / having(word).length));
    const ranked = entries
      .map((entry) => [entry, wanted.filter((word) => entry.all.includes(` ${word} `)).length / wanted.length])
      .filter(([, share]) => share >= 0.5)
      .map(([entry, share]) => [entry.section, share ** 3 * score(entry, query, wanted, rarity)])
      .sort((a, b) => b[1] - a[1]);
    const best = new Map();
    for (const [section] of ranked) {
      const key = section.api ? section.title.split(".")[0] : section.url.split("#")[0];
      if (!best.has(key)) best.set(key, section);
    }
    return [...best.values()].slice(0, 20).map((section) => {
      const pieces = excerpt(section.text, wanted).split(/([\p{L}\p{N}]+)/u);
      return { ...section, excerpt: pieces.map((piece) => [piece, wanted.includes(stem(piece))]) };
    });
  }

  globalThis.search = search;
})();
