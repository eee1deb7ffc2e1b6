project:
  type: website
  output-dir: _docs

website:
  title: dyn_regclust
  page-navigation: true
  search:
    location: navbar
    type: overlay
  navbar:
    background: primary
  sidebar:
    style: floating
    collapse-level: 1

lang: en-GB

format:
  html:
    theme: [cosmo, _website/theme.scss]
    toc: true
    toc-expand: 1
    tbl-colwidths: false
    highlight-style: a11y
    code-copy: hover
    html-math-method:
      method: katex
      url: /assets/katex/
    include-in-header:
      text: <link rel="icon" href="data:,">
    grid:
      sidebar-width: 260px
      body-width: 980px
      margin-width: 200px

# _website/build.py lists the pages, folder by folder.
metadata-files: [sidebar.yml]
