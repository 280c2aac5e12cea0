health: 40
