# The arena's crowd is too large to spawn for every passer-by, so distance never loads it.
manual: [arena]

triggers:
  arena_gate:
    map: gate
    min: [192, 192]
    max: [512, 320]
    preload: [arena]

events:
  cutscene_start:
    activate: [arena]
  cutscene_end:
    release: [arena]
