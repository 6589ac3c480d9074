# An alf-surg procedure. With `ordered: true` the phases stand in their usual order.
# A phase has a name, aliases, a one-sentence description and 2-4 atomic actions in time order.
# It may also say `minutes: [2, 10]` (its usual range), `optional: true`, `anytime: true`
# or `swaps_with: [another phase]`.
format_version: 1
ordered: true
phases:
- name: Open
- name: Dissect
  aliases:
  - Cut
- name: Close
