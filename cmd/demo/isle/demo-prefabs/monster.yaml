health: 30
speed: 60
