# A bowl where everything rolls to the middle, under three ledges. For 2 to 6 players.
metadata:
  ancho: 78.26087
  alto: 44.52174
  fondo: tex2.jpg
objetos:
  - vida_gusanos: 100
  - {tipo: viga, tamanio: grande, x: 19.008, y: 24, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 24.406, y: 25.446, angulo: -0.5236}
  - {tipo: viga, tamanio: grande, x: 29.999, y: 27.763, angulo: -0.2618}
  - {tipo: viga, tamanio: grande, x: 36, y: 28.553, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 15.6, y: 21.4, angulo: 1.5708}
  - {tipo: viga, tamanio: grande, x: 31, y: 20, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 39, y: 15, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 58.992, y: 24, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 53.594, y: 25.446, angulo: 0.5236}
  - {tipo: viga, tamanio: grande, x: 48.001, y: 27.763, angulo: 0.2618}
  - {tipo: viga, tamanio: grande, x: 42, y: 28.553, angulo: 0}
  - {tipo: viga, tamanio: grande, x: 62.4, y: 21.4, angulo: -1.5708}
  - {tipo: viga, tamanio: grande, x: 47, y: 20, angulo: 0}
  - {tipo: gusano, x: 19, y: 22.7}
  - {tipo: gusano, x: 35.5, y: 27.25}
  - {tipo: gusano, x: 31, y: 18.7}
  - {tipo: gusano, x: 59, y: 22.7}
  - {tipo: gusano, x: 42.5, y: 27.25}
  - {tipo: gusano, x: 47, y: 18.7}
