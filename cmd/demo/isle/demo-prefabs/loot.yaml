# What a slain monster drops.
health: 1
loot: true
