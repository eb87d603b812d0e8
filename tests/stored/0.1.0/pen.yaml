outline: [[0, 0], [512, 0], [512, 320], [0, 320]]
zones:
  trough: [[150, 0], [400, 90]]
floor: {pixels: [[0, 0], [500, 0]], meters: [[0, 0], [5, 0]]}
position: center
names: {1: Ada}
rules:
  - {behavior: walking, faster_than: 0.2 m/s}
  - {behavior: feeding, zone: trough, detected_as: eating}
  - {behavior: resting}
bouts:
  join_s: {feeding: 2}
  shortest_s: 1
