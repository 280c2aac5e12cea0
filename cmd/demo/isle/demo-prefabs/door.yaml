health: 60
