events:
  alarm:
    activate: [vault, keep@1]
