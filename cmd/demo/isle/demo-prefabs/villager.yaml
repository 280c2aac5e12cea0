health: 20
