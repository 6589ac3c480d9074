site_name: alf-surg
site_description: Few-shot surgical phase recognition
theme:
  name: material
  font: false # nothing is fetched from another host
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc:
      permalink: true
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Quick start: index.md
  - Using it:
      - What to label: labelling.md
      - Your own procedure: procedures.md
      - A study: study.md
      - Review by questions: review.md
      - The app: app.md
      - Live: live.md
      - Sharing: sharing.md
      - Privacy: privacy.md
  - Formats and limits:
      - Labels: labels.md
      - Video: video.md
      - Backbones: backbones.md
      - Corpora: corpora.md
  - Methods:
      - ALF-Surg: method.md
      - The whole-operation model: workflow.md
      - Scoring and reproducing: evaluation.md
      - FPRL: fprl.md
  - Measurements:
      - Results: results.md
      - FPRL results: fprl-results.md
      - Performance: performance.md
  - Reference:
      - Python API: api.md
      - Architecture: architecture.md
