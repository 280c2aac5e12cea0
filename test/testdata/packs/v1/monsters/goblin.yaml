hp: 7
