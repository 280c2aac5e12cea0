health: 90
