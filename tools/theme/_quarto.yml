project:
  type: website
  resources: [katex, "*.js"]

format:
  html:
    # These themes load no web font, and KaTeX is bundled, so the site works offline.
    theme: {light: [default, light.scss], dark: [default, dark.scss]}
    respect-user-color-scheme: true
    highlight-style: a11y
    html-math-method: {method: katex, url: "/katex/"}
    css: styles.css
    include-after-body: search.html
    toc: true
    from: markdown-smart-citations  # "auto" must keep the quotes with which it is typed
    tbl-colwidths: false
    html-table-processing: none
    grid: {sidebar-width: 260px, body-width: 900px, margin-width: 200px}

website:
  title: gplin
  search: false  # it matches parts of words, so search.js stands in for it
  bread-crumbs: false
  navbar: {collapse-below: md, search: false}

metadata-files: [navigation.yml]
