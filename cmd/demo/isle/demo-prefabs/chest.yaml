health: 10
loot: true
