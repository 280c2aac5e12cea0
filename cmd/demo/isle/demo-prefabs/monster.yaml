# A monster that the map gives no species is an old wolf.
extends: monsters.csv//Wolf
speed: 60
