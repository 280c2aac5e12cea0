health: 5
