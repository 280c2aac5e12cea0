chunks:
  - {file: maps/marsh.world}
  - {file: maps/cellar.ldtk, name: under, position: [0, 900], floor: -1}
  - {file: scenes/tower.gltf, position: [5, 0, 5]}
