health: 1
