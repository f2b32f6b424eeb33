project:
  type: website
  resources: [katex]

execute:
  enabled: false

format:
  html:
    # The default theme loads no web font, and KaTeX is bundled, so the site works offline.
    theme: default
    html-math-method: {method: katex, url: "/katex/"}
    css: styles.css
    toc: true
    from: markdown-smart  # "auto" must keep the quotes with which it is typed
    tbl-colwidths: false
    grid: {sidebar-width: 290px, body-width: 880px, margin-width: 220px}

website:
  title: gplin
  page-navigation: true
  bread-crumbs: false
  navbar: {background: light, search: true}

metadata-files: [sidebar.yml]
